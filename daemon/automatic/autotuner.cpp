#include "daemon/automatic/autotuner.hpp"

#include <algorithm>
#include <ranges>

namespace gridtune {
namespace {

using namespace std::chrono_literals;
using std::chrono::milliseconds;

constexpr const char* switch_name = "auto";
/// So that a new driver is noticed on a quiet machine.
constexpr milliseconds longest_sleep = 1h;

/// These double with each attempt. After a success, a want returns only where the winner's range
/// leaves out sizes that are asked for.
constexpr milliseconds rest_after_success = 1s;
constexpr milliseconds rest_after_failure = 10min;
constexpr milliseconds longest_rest = 24h;
constexpr int most_doublings = 20;

}  // namespace

Autotuner::Autotuner(Host& host, Store& store, PluginRegistry& plugins, JobQueue& jobs,
                     GpuInventory& inventory, DemandLedger& demand)
    : host_(host),
      store_(store),
      plugins_(plugins),
      jobs_(jobs),
      inventory_(inventory),
      demand_(demand),
      alarm_(host, [this] { consider(); }) {}

void Autotuner::configure(bool on_by_default, std::uint64_t memory_limit) {
  on_by_default_ = on_by_default;
  if (std::exchange(memory_limit_, memory_limit) != memory_limit) {
    attempts_.clear();
  }
  wake_within(0ms);
}

bool Autotuner::is_on() const {
  return !stopped_ && store_.is_switched_on(switch_name).value_or(on_by_default_);
}

void Autotuner::turn(bool on) {
  store_.set_switch(switch_name, on);
  if (on) {
    attempts_.clear();
    wake_within(0ms);
  } else {
    jobs_.cancel_on_demand();
  }
}

void Autotuner::stop() {
  stopped_ = true;
  alarm_.silence();
}

void Autotuner::consider() {
  if (!is_on()) {
    return;
  }
  wake_within(longest_sleep);
  if (store_.counts().kernels == 0) {
    return;
  }
  inventory_.ask([this](const Answer<std::vector<Device>>& gpus) {
    try {
      fill(gpus.get());
    } catch (const std::exception& error) {
      if (std::exchange(complaint_, error.what()) != error.what()) {
        host_.log(LogLevel::warning, "cannot tune on demand: " + complaint_);
      }
      wake_within(rest_after_failure);
    }
  });
}

void Autotuner::fill(const std::vector<Device>& gpus) {
  if (!is_on() || in_hand_.size() >= gpus.size()) {
    return;
  }
  const TimePoint now = host_.steady_time();
  std::erase_if(attempts_,
                [now](const auto& each) { return each.second.not_before + longest_rest < now; });
  for (Want& want : find_wants(store_, demand_.list(), host_.unix_time())) {
    const DeviceModel& model = want.request.on_demand.value();
    if (in_hand_.contains(want.key) || std::ranges::count(in_hand_ | std::views::values, model) >=
                                           std::ranges::count(gpus, model, &Device::model)) {
      continue;
    }
    if (const auto other = attempts_.find(want.instead_of);
        !want.instead_of.empty() && (other == attempts_.end() || !other->second.did_not_fit)) {
      continue;
    }
    if (const auto tried = attempts_.find(want.key);
        tried != attempts_.end() && now < tried->second.not_before) {
      wake_within(std::chrono::ceil<milliseconds>(tried->second.not_before - now));
    } else {
      submit(std::move(want));
    }
  }
}

void Autotuner::submit(Want want) {
  want.request.options.memory_limit = memory_limit_;
  const auto finished = [this, key = want.key](const JobReport& report) {
    end(key, report.job.state == JobState::done && report.failures.empty());
    attempts_[key].did_not_fit = std::ranges::any_of(report.failures, &Failure::deferred);
    // At once, while the worker is still there; but whoever cancels wants room.
    report.job.state == JobState::cancelled ? wake_within(1s) : consider();
  };
  in_hand_[want.key] = want.request.on_demand.value();
  try {
    jobs_.submit(plan_tune(want.request, store_, plugins_), {.finished = finished});
  } catch (const std::exception& error) {
    host_.log(LogLevel::warning,
              fmt::format("cannot {}: {}", job_title(want.request), error.what()));
    end(want.key, false);
  }
}

void Autotuner::end(const std::string& key, bool succeeded) {
  in_hand_.erase(key);
  Attempts& attempts = attempts_[key];
  const milliseconds first = succeeded ? rest_after_success : rest_after_failure;
  const milliseconds rest = first * (1 << std::min(attempts.count++, most_doublings));
  attempts.not_before = host_.steady_time() + std::min(rest, longest_rest);
}

}  // namespace gridtune
