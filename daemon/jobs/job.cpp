#include "daemon/jobs/job.hpp"

#include <algorithm>
#include <tuple>

#include "client/model/add_once.hpp"
#include "client/model/text.hpp"
#include "daemon/catalog/validation.hpp"

namespace gridtune {
namespace {

std::string sentence(const Failure& failure) {
  return fmt::format("{}{}: {}", failure.kernel,
                     failure.size ? " at " + to_text(*failure.size) : "", failure.reason);
}

std::string check_summary(const std::vector<CheckResult>& checks) {
  std::vector<std::string> wrong;
  std::vector<std::string> unverified;
  for (const CheckResult& check : checks) {
    if (!check.passed()) {
      (check.mistakes.empty() ? unverified : wrong).push_back(check.kernel);
    }
  }
  std::string summary = wrong.empty() ? "" : "the check found mistakes in " + name_list(wrong);
  if (!unverified.empty()) {
    summary += fmt::format("{}no launch of {} could be verified", wrong.empty() ? "" : "; ",
                           name_list(unverified));
  }
  return summary;
}

/// A variant has one measurement, which stands for all its launches.
std::vector<FailedChoice> wrong_choices(const event::Tuned& tuned) {
  std::vector<FailedChoice> choices;
  for (const Measurement& each : tuned.measurements) {
    if (each.outcome == Outcome::wrong) {
      choices.push_back({each.parameters,
                         each.parameters.empty() ? std::optional{each.policy} : std::nullopt,
                         tuned.result.size});
    }
  }
  return choices;
}

const Result* find_winner(const std::vector<Served>& devices, const DeviceModel& model,
                          const Size& size) {
  for (const Served& served : devices) {
    const auto found = std::ranges::find(served.winners, size, &Result::size);
    if (served.target.device.model == model && found != served.winners.end()) {
      return &*found;
    }
  }
  return nullptr;
}

std::string recheck_note(const std::string& kernel, WinnerVerdict::Finding finding,
                         const std::vector<const WinnerVerdict*>& verdicts) {
  const WinnerVerdict& first = *verdicts.front();
  const std::string winners = verdicts.size() == 1
                                  ? "the winner of " + to_text(first.winner.size)
                                  : fmt::format("the winners of {} sizes", verdicts.size());
  switch (finding) {
    case WinnerVerdict::Finding::right:
      return fmt::format("{}: {} passed verification again, and will be served", kernel, winners);
    case WinnerVerdict::Finding::wrong:
      return fmt::format("{}: withdrew {}, since {}", kernel, winners, first.reason);
    case WinnerVerdict::Finding::unprovable:
      return fmt::format("{0}: suspended {1} until `gridtune check {0}` passes, since {2}", kernel,
                         winners, first.reason);
    default:
      return fmt::format("{}: {} could not be verified, and will stay suspended: {}", kernel,
                         winners, first.reason);
  }
}

}  // namespace

Job::Job(Host& host, Store& store, Publisher& publisher, JobInfo info, JobPlan plan,
         JobWatcher watcher)
    : host_(host),
      store_(store),
      publisher_(publisher),
      plan_(std::move(plan)),
      watcher_(std::move(watcher)),
      report_{.job = std::move(info), .replayed = !plan_.recording.empty(), .notes = plan_.notes} {}

JobInfo Job::info() const {
  JobInfo info = report_.job;
  if (!turns_.empty()) {
    info.state = JobState::running;
    info.seconds += std::chrono::duration<double>(host_.steady_time() - running_since_).count();
    info.waiting.clear();
  }
  if (cancelled_) {
    info.state = JobState::cancelled;
  }
  return info;
}

bool Job::has_work_for(const std::string& gpu) const {
  return !is_stopped() && work_.has_work_for(gpu);
}

bool Job::is_over() const { return turns_.empty() && (is_stopped() || !work_.has_work()); }

const Shift& Job::begin_shift(const std::string& gpu, std::optional<std::uint64_t> free_bytes) {
  if (turns_.empty()) {
    running_since_ = host_.steady_time();
  }
  Turn& turn = turns_[gpu];
  turn.gpu = gpu;
  Shift& shift = turn.shift;
  shift.plan = &plan_;
  if (plan_.budget) {
    shift.time = work_.time_share(gpu, *plan_.budget);
  }
  shift.piece = work_.take(gpu);
  shift.memory_limit = plan_.options.memory_limit;
  if (free_bytes) {
    // The other half is for whatever starts meanwhile.
    shift.memory_limit = std::min(shift.memory_limit.value_or(UINT64_MAX), *free_bytes / 2);
  }
  attempt([&] {
    if (!std::exchange(started_, true)) {
      host_.log(LogLevel::info,
                fmt::format("job {} starts: {}", report_.job.id, report_.job.title));
      store_.update_job(info());
    }
    KernelTask& task = plan_.kernels[shift.piece.kernel];
    if (task.recorded) {
      task.version = store_.recorded_version(task.spec);
    } else {
      shift.incumbents = store_.incumbents(task.version, task.spec.criteria_hash);
      shift.unverified = store_.unverified(task.version, task.spec.criteria_hash);
      shift.failed = store_.failed_choices(task.version, task.spec.criteria_hash);
      shift.finished = store_.finished_sizes(report_.job.id, task.version, work_.model_of(gpu));
      has_earlier_results_ = has_earlier_results_ || !shift.finished.empty();
    }
  });
  return shift;
}

void Job::record(const std::string& gpu, const JobEvent& event) {
  if (report_.job.error.empty()) {
    attempt(
        [&] { std::visit([&](const auto& each) { this->apply(turns_.at(gpu), each); }, event); });
  }
}

void Job::end_shift(const std::string& gpu, const ShiftEnd& end) {
  const bool finished = end.why == ShiftEnd::Why::finished;
  if (finished || is_stopped()) {
    std::ranges::move(turns_.at(gpu).failures, std::back_inserter(report_.failures));
  }
  if (turns_.size() == 1) {
    report_.job.seconds = info().seconds;
  }
  turns_.erase(gpu);
  work_.put_down(gpu, end.spent, finished);
  if (end.why == ShiftEnd::Why::yielded) {
    host_.log(LogLevel::info, fmt::format("job {} yields: {}", report_.job.id, end.reason));
    wait_because(end.reason);
  } else if (end.why == ShiftEnd::Why::no_worker) {
    work_.dismiss(gpu) ? add_once(report_.notes, fmt::format("{} is left out: {}", gpu, end.reason))
                       : fail(end.reason);
  }
}

void Job::interrupt() {
  for (auto& [gpu, turn] : turns_) {
    turn.shift.cancellation.request();
  }
}

void Job::tell(const std::string& message) const {
  if (watcher_.progressed) {
    watcher_.progressed({report_.job.id, report_.job.fraction, message});
  }
}

void Job::fail(const std::string& error) {
  if (report_.job.error.empty()) {
    report_.job.error = error;
  }
  interrupt();
}

void Job::cancel() {
  cancelled_ = true;
  interrupt();
  // Stored at once, so that a daemon that dies now does not resume the job.
  attempt([this] { store_.update_job(info()); });
}

void Job::shelve() {
  shelved_ = true;
  interrupt();
}

JobInfo Job::finish() {
  attempt([this] { publisher_.flush(); });
  JobInfo& job = report_.job;
  job = info();
  job.waiting.clear();
  if (!is_stopped()) {
    job.fraction = 1;
    job.error = failure_summary();
    job.state = JobState::done;
  }
  job.state = job.error.empty() ? job.state : JobState::failed;

  report_.device = name_list(devices_);
  const auto order = [](const Result& result) {
    return std::tie(result.kernel, result.device, result.size.x, result.size.y, result.size.z);
  };
  std::ranges::sort(report_.results, {}, order);
  const char* ending = cancelled_ ? "was cancelled" : "ended";
  ending = job.state == JobState::queued ? "was put off to the next start" : ending;
  host_.log(job.error.empty() ? LogLevel::info : LogLevel::warning,
            fmt::format("job {} {} after {:.2f} s, with {} results{}", job.id, ending, job.seconds,
                        report_.results.size(), job.error.empty() ? "" : ": " + job.error));
  plan_.kernels.clear();  // This unpins the plugins.
  return job;
}

void Job::report() const {
  if (watcher_.finished) {
    watcher_.finished(report_);
  }
}

void Job::apply(Turn& turn, const event::Progressed& progressed) {
  work_.progress(turn.gpu, progressed.fraction);
  report_.job.fraction = std::max(report_.job.fraction, work_.fraction());
  host_.log(LogLevel::debug, fmt::format("job {}: {}", report_.job.id, progressed.message));
  tell(progressed.message);
}

void Job::apply(Turn& turn, const event::SweepBegan& began) {
  const Device& device = began.target.device;
  turn.device = device.model;
  add_once(devices_, device.model.name);
  report_.recorded_on = device.recorded_on;
  store_.atomically([&] {
    store_.note_driver(device);
    turn.sweep = store_.begin_sweep(report_.job.id, turn.shift.task().version, began.target,
                                    began.cache, host_.unix_time());
  });
}

void Job::apply(Turn& turn, const event::Tuned& tuned) {
  const Result& result = tuned.result;
  if (!store_.add_result(turn.sweep.value(), result, tuned.measurements, host_.unix_time(),
                         turn.shift.task().spec.criteria_hash)) {
    add_once(report_.notes,
             result.kernel + ": pinned sizes keep their pins; `gridtune unpin` frees them");
  }
  if (!report_.replayed) {
    const KernelTask& task = turn.shift.task();
    store_.add_failed_choices(task.version, task.spec.criteria_hash, wrong_choices(tuned));
  }
  publisher_.changed(result.kernel);
  drop_result(turn, result.size);
  report_.results.push_back(result);
}

void Job::apply(Turn& turn, const event::Failed& failed) {
  turn.failures.push_back(failed.failure);
  host_.log(LogLevel::warning, fmt::format("job {}: {}", report_.job.id, sentence(failed.failure)));
  if (turn.sweep) {
    store_.add_failure(*turn.sweep, failed.failure, failed.measurements, host_.unix_time());
  }
}

void Job::apply(Turn& turn, const event::Withdrawn& withdrawn) { withdraw(turn, withdrawn.size); }

void Job::apply(Turn& turn, const event::Counted& counted) {
  store_.amend_result(turn.sweep.value(), counted.result);
  drop_result(turn, counted.result.size);
  report_.results.push_back(counted.result);
}

void Job::apply(Turn& /*turn*/, const event::Noted& noted) { add_once(report_.notes, noted.note); }

void Job::apply(Turn& turn, const event::Checked& checked) {
  // A file that is only checked may have no stored version.
  if (const KernelTask& task = turn.shift.task(); task.version != 0) {
    store_.remove_failed_choices(task.version, task.spec.criteria_hash, checked.cleared);
    store_.add_failed_choices(task.version, task.spec.criteria_hash, checked.wrong);
    publisher_.changed(task.spec.name);
  }
  if (!checked.device.empty()) {
    add_once(devices_, checked.device);
  }
  report_.checks.push_back(checked.result);
}

void Job::apply(Turn& /*turn*/, const event::Searched& searched) {
  add_once(devices_, searched.result.device);
  report_.recorded_on = searched.recorded_on;
  report_.results.push_back(searched.result);
}

void Job::apply(Turn& /*turn*/, const event::Compiled& compiled) {
  store_.put_module(compiled.hash, compiled.cubin);
}

void Job::apply(Turn& /*turn*/, const event::Advised& advised) {
  if (!advised.device.empty()) {
    add_once(devices_, advised.device);
  }
  report_.advice.push_back(advised.advice);
}

void Job::apply(Turn& turn, const event::Rechecked& rechecked) {
  using Finding = WinnerVerdict::Finding;
  const KernelTask& task = turn.shift.task();
  turn.device = rechecked.device;
  std::map<Finding, std::vector<const WinnerVerdict*>> changed;
  store_.atomically([&] {
    for (const WinnerVerdict& verdict : rechecked.verdicts) {
      const WinnerKey key{task.version, turn.device, verdict.winner.size};
      const bool was_suspended =
          task.registered && find_winner(turn.shift.unverified, turn.device, key.size) != nullptr;
      Finding finding = verdict.finding;
      if (finding == Finding::wrong && task.registered) {
        withdraw(turn, key.size);
      } else if (finding == Finding::wrong || finding == Finding::unprovable) {
        finding = Finding::unprovable;
        store_.suspend_winner(key);
      } else if (verdict.finding == Finding::right && was_suspended) {
        store_.confirm_winner(key, task.spec.criteria_hash);
      } else if (!was_suspended || verdict.reason.empty()) {
        continue;
      }
      changed[finding].push_back(&verdict);
    }
  });
  publisher_.changed(task.spec.name);
  for (const auto& [finding, verdicts] : changed) {
    add_once(report_.notes, recheck_note(task.spec.name, finding, verdicts));
    host_.log(LogLevel::info, fmt::format("job {}: {}", report_.job.id, report_.notes.back()));
  }
}

void Job::withdraw(const Turn& turn, const Size& size) {
  store_.retire_winner({turn.shift.task().version, turn.device, size}, host_.unix_time());
  publisher_.changed(turn.shift.task().spec.name);
  drop_result(turn, size);
}

void Job::drop_result(const Turn& turn, const Size& size) {
  std::erase_if(report_.results,
                [&](const Result& result) { return is_result_of(turn, result, size); });
}

bool Job::is_result_of(const Turn& turn, const Result& result, const Size& size) {
  return result.kernel == turn.shift.task().spec.name && result.device == turn.device.name &&
         result.size == size;
}

void Job::attempt(const std::function<void()>& step) {
  try {
    step();
  } catch (const std::exception& error) {
    fail(error.what());
  }
}

std::string Job::failure_summary() const {
  if (plan_.is_check() && report_.failures.empty()) {
    return check_summary(report_.checks);
  }
  const auto& failures = report_.failures;
  const auto count = std::ranges::count(failures, false, &Failure::deferred);
  if (count != 0) {
    const std::string first = sentence(*std::ranges::find(failures, false, &Failure::deferred));
    return count == 1 ? first : fmt::format("{} (and {} more failed)", first, count - 1);
  }
  if (!report_.results.empty() || has_earlier_results_) {
    return "";
  }
  return "no size was tuned" + (failures.empty() ? "" : "; " + sentence(failures.front()));
}

}  // namespace gridtune
