#include "daemon/automatic/autotuner.hpp"

#include <algorithm>
#include <ranges>

namespace gridtune {
namespace {

using namespace std::chrono_literals;
using std::chrono::milliseconds;

constexpr const char* switch_name = "auto";
/// The GPUs are listed at least this often, so that a new driver is noticed on a quiet machine.
constexpr milliseconds longest_sleep = 1h;

/// The wait before a task is tried again, which doubles with each attempt. A task that failed, did
/// not fit or was cancelled waits long, since its cause is likely to last. One that succeeded
/// returns only if its winner's range leaves out sizes that are asked for.
constexpr milliseconds backoff_after_success = 1s;
constexpr milliseconds backoff_after_failure = 10min;
constexpr milliseconds longest_backoff = 24h;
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
      alarm_(host, [this] { refresh(); }) {}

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

void Autotuner::set_on(bool on) {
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
  alarm_.disable();
}

void Autotuner::refresh() {
  if (!is_on()) {
    return;
  }
  wake_within(longest_sleep);
  if (store_.counts().kernels == 0) {
    return;
  }
  inventory_.ask([this](const Answer<std::vector<Device>>& gpus) {
    try {
      fill_queue(gpus.get());
    } catch (const std::exception& error) {
      if (std::exchange(last_error_, error.what()) != error.what()) {
        host_.log(LogLevel::warning, "cannot tune on demand: " + last_error_);
      }
      wake_within(backoff_after_failure);
    }
  });
}

void Autotuner::fill_queue(const std::vector<Device>& gpus) {
  if (!is_on() || active_.size() >= gpus.size()) {
    return;
  }
  const TimePoint now = host_.steady_time();
  std::erase_if(attempts_,
                [now](const auto& each) { return each.second.not_before + longest_backoff < now; });
  for (TuningTask& task : find_tuning_tasks(store_, demand_.list(), host_.unix_time())) {
    const DeviceModel& model = task.request.on_demand.value();
    if (active_.contains(task.key) || std::ranges::count(active_ | std::views::values, model) >=
                                          std::ranges::count(gpus, model, &Device::model)) {
      continue;
    }
    if (const auto other = attempts_.find(task.fallback_for);
        !task.fallback_for.empty() && (other == attempts_.end() || !other->second.did_not_fit)) {
      continue;
    }
    if (const auto tried = attempts_.find(task.key);
        tried != attempts_.end() && now < tried->second.not_before) {
      wake_within(std::chrono::ceil<milliseconds>(tried->second.not_before - now));
    } else {
      submit(std::move(task));
    }
  }
}

void Autotuner::submit(TuningTask task) {
  task.request.options.memory_limit = memory_limit_;
  const auto finished = [this, key = task.key](const JobReport& report) {
    end(key, report.job.state == JobState::done && report.failures.empty());
    attempts_[key].did_not_fit = std::ranges::any_of(report.failures, &Failure::deferred);
    // The next task can reuse the worker if it comes at once; but a user who cancels needs the GPU.
    report.job.state == JobState::cancelled ? wake_within(1s) : refresh();
  };
  active_[task.key] = task.request.on_demand.value();
  try {
    jobs_.submit(plan_tune(task.request, store_, plugins_), {.finished = finished});
  } catch (const std::exception& error) {
    host_.log(LogLevel::warning,
              fmt::format("cannot {}: {}", job_title(task.request), error.what()));
    end(task.key, false);
  }
}

void Autotuner::end(const std::string& key, bool succeeded) {
  active_.erase(key);
  Attempts& attempts = attempts_[key];
  const milliseconds first = succeeded ? backoff_after_success : backoff_after_failure;
  const milliseconds backoff = first * (1 << std::min(attempts.count++, most_doublings));
  attempts.not_before = host_.steady_time() + std::min(backoff, longest_backoff);
}

}  // namespace gridtune
