#include "daemon/jobs/job_sink.hpp"

#include <algorithm>
#include <map>

#include "client/model/add_once.hpp"
#include "client/model/text.hpp"
#include "daemon/jobs/job.hpp"
#include "daemon/tuning/captures/advisor.hpp"

namespace gridtune {
namespace {

using Finding = WinnerVerdict::Finding;

bool has_winner(const std::vector<Served>& devices, const DeviceModel& model, const Size& size) {
  return std::ranges::any_of(devices, [&](const Served& served) {
    return served.target.device.model == model &&
           std::ranges::count(served.winners, size, &Result::size) != 0;
  });
}

std::string recheck_note(const std::string& kernel, Finding finding,
                         const std::vector<const WinnerVerdict*>& verdicts) {
  const WinnerVerdict& first = *verdicts.front();
  const std::string winners = verdicts.size() == 1
                                  ? "the winner of " + to_text(first.winner.size)
                                  : fmt::format("the winners of {} sizes", verdicts.size());
  switch (finding) {
    case Finding::right:
      return fmt::format("{}: {} passed verification again, and will be served", kernel, winners);
    case Finding::wrong:
      return fmt::format("{}: withdrew {}, since {}", kernel, winners, first.reason);
    case Finding::unprovable:
      return fmt::format("{0}: suspended {1} until `gridtune check {0}` passes, since {2}", kernel,
                         winners, first.reason);
    default:
      return fmt::format("{}: {} could not be verified, and will stay suspended: {}", kernel,
                         winners, first.reason);
  }
}

}  // namespace

std::string failure_text(const Failure& failure) {
  return fmt::format("{}{}: {}", failure.kernel,
                     failure.size ? " at " + to_text(*failure.size) : "", failure.reason);
}

JobSink::JobSink(Job& job, Assignment assignment)
    : job_(job),
      host_(job.host_),
      store_(job.store_),
      publisher_(job.publisher_),
      assignment_(std::move(assignment)) {}

void JobSink::post(std::function<void()> step) {
  host_.post([this, step = std::move(step)] {
    if (job_.report_.job.error.empty()) {
      job_.attempt(step);
    }
  });
}

void JobSink::progress(double fraction, std::string message) {
  cancellation_.throw_if_requested();
  post([this, fraction, message = std::move(message)] {
    job_.progress(assignment_.gpu, fraction, message);
  });
}

void JobSink::begin_sweep(const SweepPlan& plan, CubinSource cubins,
                          std::optional<Deadline> deadline) {
  cubins_ = std::move(cubins);
  deadline_ = deadline;
  standing_ = plan.incumbents;
  store_cubin(plan.target.variant);
  post([this, target = plan.target, cache = plan.options.cache] {
    device_ = target.device.model;
    job_.add_device(device_.name);
    job_.report_.recorded_on = target.device.recorded_on;
    store_.atomically([&] {
      store_.note_driver(target.device);
      sweep_ = store_.begin_sweep(job_.id(), task().version, target, cache, host_.unix_time());
    });
    if (!target.timer_note.empty()) {
      add_once(job_.report_.notes, target.timer_note);
    }
  });
}

void JobSink::started(const Size& size, double fraction) {
  progress(fraction, fmt::format("{} at {}", task().spec.name, to_text(size)));
}

void JobSink::tuned(const Result& result, const std::vector<Measurement>& measurements) {
  store_cubin(result.variant);
  // A pin stays in the place of a new result.
  std::erase_if(standing_, [&result](const Result& winner) {
    return winner.size == result.size && !winner.pinned;
  });
  post([this, result = completed(result, measurements), measurements] {
    store_.atomically([&] {
      if (!store_.add_result(sweep_.value(), result, measurements, host_.unix_time(),
                             task().spec.criteria_hash)) {
        add_once(job_.report_.notes,
                 result.kernel + ": pinned sizes keep their pins; `gridtune unpin` frees them");
      }
      store_wrong_choices(result.size, measurements);
    });
    publisher_.changed(result.kernel);
    job_.put_result(result);
    report_measurements(measurements);
  });
}

void JobSink::failed(const Failure& failure, const std::vector<Measurement>& measurements) {
  size_failed_ = size_failed_ || !failure.deferred;
  post([this, failure, measurements] {
    failures_.push_back(failure);
    report_measurements(measurements);
    job_.log(LogLevel::warning, failure_text(failure));
    if (sweep_) {
      store_.atomically([&] {
        store_.add_failure(*sweep_, failure, measurements, host_.unix_time());
        store_wrong_choices(failure.size.value_or(Size{}), measurements);
      });
      if (!measurements.empty()) {
        publisher_.changed(failure.kernel);  // The winners that were wrong here are suspended.
      }
    }
  });
}

void JobSink::withdrawn(const Size& size) {
  std::erase_if(standing_, [&size](const Result& winner) { return winner.size == size; });
  post([this, size] { withdraw(size); });
}

void JobSink::counters_read(const Result& result) {
  post([this, result = completed(result)] {
    store_.amend_result(sweep_.value(), result);
    job_.put_result(result);
  });
}

void JobSink::noted(const std::string& note) {
  post([this, note] { add_once(job_.report_.notes, task().spec.name + ": " + note); });
}

bool JobSink::out_of_time() const { return deadline_ && host_.steady_time() >= *deadline_; }

std::vector<Result> JobSink::winners_to_verify_again() const {
  return size_failed_ ? standing_ : std::vector<Result>{};
}

void JobSink::checked(CheckFindings findings, std::string device) {
  post([this, findings = std::move(findings), device = std::move(device)] {
    // A file that is only checked may have no stored version.
    if (task().version != 0) {
      store_.atomically([&] {
        // A stored winner may have failed at a size that the contract's check did not try.
        if (findings.result.passed()) {
          store_.remove_failed_choices(task().version, task().spec.criteria_hash, findings.cleared);
        }
        store_.add_failed_choices(task().version, task().spec.criteria_hash, findings.wrong);
      });
      publisher_.changed(task().spec.name);
    }
    job_.add_device(device);
    job_.report_.checks.push_back(findings.result);
  });
}

void JobSink::advised(Advice advice) {
  post([this, advice = std::move(advice)] { job_.report_.advice.push_back(advice); });
}

void JobSink::refuted(const Size& size) {
  post([this, size] {
    store_.add_failed_choices(task().version, task().spec.criteria_hash,
                              {{{}, std::nullopt, size}});
    publisher_.changed(task().spec.name);
    for (Advice& earlier : job_.report_.advice) {
      if (earlier.stored_as == task().spec.name) {
        earlier = {.kernel = earlier.kernel, .present = earlier.present, .reason = refutation};
      }
    }
  });
}

void JobSink::rewrites_refuted() {
  post([this] { ban_rewrites(); });
}

void JobSink::peer_results_searched(Result result, std::string recorded_on) {
  post([this, result = std::move(result), recorded_on = std::move(recorded_on)] {
    job_.add_device(result.device);
    job_.report_.recorded_on = recorded_on;
    job_.put_result(result);
  });
}

void JobSink::rechecked(const DeviceModel& device, std::vector<WinnerVerdict> verdicts) {
  if (verdicts.empty()) {
    return;
  }
  post([this, device, verdicts = std::move(verdicts)] {
    device_ = device;
    apply_verdicts(verdicts);
  });
}

void JobSink::store_cubin(const std::optional<Variant>& variant) {
  if (variant && cubins_) {
    store_module(variant->module, cubins_(*variant));
  }
}

void JobSink::store_module(std::string hash, std::string bytes) {
  post(
      [this, hash = std::move(hash), bytes = std::move(bytes)] { store_.put_module(hash, bytes); });
}

void JobSink::report_measurements(const std::vector<Measurement>& measurements) {
  if (task().spec.kind == PluginKind::call) {
    job_.report_.measurements = measurements;
  }
}

Result JobSink::completed(Result result, std::span<const Measurement> measurements) const {
  // A wrong launch shows that a call's contract does not hold, so its winner serves no other size.
  if (task().spec.kind == PluginKind::call &&
      (result.variant ||
       std::ranges::count(measurements, Outcome::wrong, &Measurement::outcome) == 0)) {
    result.range = sizes_near_call(result.size);
  }
  result.default_is_assumed = has_assumed_default(task().spec);
  if (task().spec.kind == PluginKind::capture) {
    result.range = sizes_near(result.size, task().spec.contract.dimensions);
    result.moved_bytes = 0;  // Its buffers have no roles.
  }
  if (const auto* replay = std::get_if<work::Replay>(&task().work)) {
    result.regret = held_out_regret(*replay->recorded, result);
  }
  return result;
}

/// A variant has one measurement, which stands for all its launches.
void JobSink::store_wrong_choices(const Size& size, const std::vector<Measurement>& measurements) {
  std::vector<FailedChoice> choices;
  for (const Measurement& each : measurements) {
    if (each.outcome == Outcome::wrong && !job_.report_.replayed) {
      choices.push_back({each.parameters,
                         each.parameters.empty() ? std::optional{each.policy} : std::nullopt,
                         size});
    }
  }
  store_.add_failed_choices(task().version, task().spec.criteria_hash, choices);
}

void JobSink::withdraw(const Size& size) {
  store_.retire_winner({task().version, device_, size}, host_.unix_time());
  publisher_.changed(task().spec.name);
  job_.results_.erase({task().spec.name, device_.name, size.x, size.y, size.z});
}

void JobSink::ban_rewrites() {
  const std::string& kernel = task().spec.name;
  store_.ban_rewrites(task().version);
  publisher_.changed(kernel);
  for (auto& [key, result] : job_.results_) {
    if (result.kernel == kernel) {
      result.rewritten.clear();
    }
  }
  add_once(
      job_.report_.notes,
      kernel +
          ": its rewrites are withdrawn, since one gave another result, as a data race can cause");
}

void JobSink::apply_verdicts(std::vector<WinnerVerdict> verdicts) {
  if (std::ranges::any_of(verdicts, &WinnerVerdict::has_wrong_rewrite)) {
    ban_rewrites();
  }
  // Only a check that passes at the size of an earlier failure clears it, and has done so by now.
  const std::vector<FailedChoice> failed =
      store_.failed_choices(task().version, task().spec.criteria_hash);
  const bool is_check = std::holds_alternative<work::Check>(task().work);
  for (WinnerVerdict& verdict : verdicts) {
    const auto failure = std::ranges::find_if(
        failed, [&](const FailedChoice& each) { return is_among(verdict.winner, {&each, 1}); });
    if (verdict.finding == Finding::right && failure != failed.end()) {
      verdict.finding = is_check ? Finding::not_checked : Finding::wrong;
      verdict.reason = fmt::format(
          "the same launch has failed verification at {}, and no check has passed there",
          to_text(failure->size));
    }
  }
  std::map<Finding, std::vector<const WinnerVerdict*>> changed;
  store_.atomically([&] {
    for (const WinnerVerdict& verdict : verdicts) {
      const WinnerKey key{task().version, device_, verdict.winner.size};
      const bool was_suspended =
          task().registered && has_winner(assignment_.unverified, device_, key.size);
      Finding finding = verdict.finding;
      if (finding == Finding::wrong && task().registered) {
        withdraw(key.size);
      } else if (finding == Finding::wrong || finding == Finding::unprovable) {
        finding = Finding::unprovable;
        store_.suspend_winner(key);
      } else if (finding == Finding::right && was_suspended) {
        store_.confirm_winner(key, task().spec.criteria_hash);
      } else if (!was_suspended || verdict.reason.empty()) {
        continue;
      }
      changed[finding].push_back(&verdict);
    }
  });
  publisher_.changed(task().spec.name);
  for (const auto& [finding, alike] : changed) {
    const std::string note = recheck_note(task().spec.name, finding, alike);
    add_once(job_.report_.notes, note);
    job_.log(LogLevel::info, note);
  }
}

}  // namespace gridtune
