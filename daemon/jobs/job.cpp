#include "daemon/jobs/job.hpp"

#include <algorithm>
#include <utility>

#include "client/model/add_once.hpp"
#include "daemon/catalog/validation.hpp"

namespace gridtune {
namespace {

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

}  // namespace

Job::Job(Host& host, Store& store, Publisher& publisher, JobInfo info, JobPlan plan,
         JobWatcher watcher)
    : host_(host),
      store_(store),
      publisher_(publisher),
      plan_(std::move(plan)),
      watcher_(std::move(watcher)),
      report_{.job = std::move(info), .replayed = plan_.is_replay(), .notes = plan_.notes} {}

JobInfo Job::info() const {
  JobInfo info = report_.job;
  if (!running_.empty()) {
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

bool Job::is_over() const { return running_.empty() && (is_stopped() || !work_.has_work()); }

JobSink& Job::assign(const std::string& gpu, std::optional<std::uint64_t> free_bytes) {
  if (running_.empty()) {
    running_since_ = host_.steady_time();
  }
  const auto time_limit =
      plan_.budget ? std::optional{work_.time_share(gpu, *plan_.budget)} : std::nullopt;
  const WorkItem item = work_.take(gpu);
  KernelTask& task = plan_.kernels[item.kernel];
  JobSink& sink = running_.try_emplace(gpu, *this, Assignment{task, gpu, plan_.options, time_limit})
                      .first->second;
  Assignment& assignment = sink.assignment_;
  assignment.options.part = item.part;
  if (free_bytes) {
    // The other half is left for any program that starts meanwhile.
    assignment.options.memory_limit =
        std::min(plan_.options.memory_limit.value_or(UINT64_MAX), *free_bytes / 2);
  }
  attempt([&] {
    if (!std::exchange(started_, true)) {
      host_.log(LogLevel::info, fmt::format("job {} starts: {}", id(), report_.job.title));
      store_.update_job(info());
    }
    if (std::holds_alternative<work::Replay>(task.work)) {
      task.version = store_.recorded_version(task.spec);
      return;
    }
    if (const auto* advise = std::get_if<work::Advise>(&task.work)) {
      const bool is_stored = !advise->unproved && task.spec.capture.proved;
      task.version = is_stored ? store_.version_without_plugin(task.spec, host_.unix_time()) : 0;
    } else if (std::holds_alternative<work::Call>(task.work)) {
      task.version = store_.version_without_plugin(task.spec, host_.unix_time());
    } else {
      assignment.unverified = store_.unverified(task.version, task.spec.criteria_hash);
      assignment.finished = store_.finished_sizes(id(), task.version, work_.model_of(gpu));
      has_earlier_results_ = has_earlier_results_ || !assignment.finished.empty();
    }
    assignment.incumbents = store_.incumbents(task.version, task.spec.criteria_hash);
    if (assignment.options.rewrites && store_.has_wrong_rewrite(task.version)) {
      assignment.options.rewrites = false;
      add_once(report_.notes,
               task.spec.name + ": no rewrite is tried, since one has given another result");
    }
    assignment.failed = store_.failed_choices(task.version, task.spec.criteria_hash);
  });
  return sink;
}

void Job::end_assignment(const std::string& gpu, const AssignmentEnd& end) {
  const bool finished = end.why == AssignmentEnd::Why::finished;
  if (finished || is_stopped()) {
    std::ranges::move(running_.at(gpu).failures_, std::back_inserter(report_.failures));
  }
  if (running_.size() == 1) {
    report_.job.seconds = info().seconds;
  }
  running_.erase(gpu);
  work_.release(gpu, end.spent, finished);
  if (end.why == AssignmentEnd::Why::yielded) {
    host_.log(LogLevel::info, fmt::format("job {} yields: {}", id(), end.reason));
    wait_because(end.reason);
  } else if (end.why == AssignmentEnd::Why::no_worker) {
    work_.remove_gpu(gpu)
        ? add_once(report_.notes, fmt::format("{} is left out: {}", gpu, end.reason))
        : fail(end.reason);
  }
}

void Job::interrupt() {
  for (auto& [gpu, sink] : running_) {
    sink.cancellation_.request();
  }
}

void Job::tell(const std::string& message) const {
  if (watcher_.progressed) {
    watcher_.progressed({id(), report_.job.fraction, message});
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

void Job::postpone() {
  postponed_ = true;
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
  for (auto& [key, result] : results_) {
    report_.results.push_back(std::move(result));
  }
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

void Job::log(LogLevel level, const std::string& message) const {
  host_.log(level, fmt::format("job {}: {}", id(), message));
}

void Job::progress(const std::string& gpu, double of_item, const std::string& message) {
  work_.progress(gpu, of_item);
  report_.job.fraction = std::max(report_.job.fraction, work_.fraction());
  log(LogLevel::debug, message);
  tell(message);
}

void Job::add_device(const std::string& name) {
  if (!name.empty()) {
    add_once(devices_, name);
  }
}

void Job::put_result(const Result& result) {
  results_[{result.kernel, result.device, result.size.x, result.size.y, result.size.z}] = result;
}

void Job::attempt(const std::function<void()>& step) {
  try {
    step();
  } catch (const std::exception& error) {
    fail(error.what());
  }
}

std::string Job::failure_summary() const {
  if (std::holds_alternative<CheckRequest>(plan_.request) && report_.failures.empty()) {
    return check_summary(report_.checks);
  }
  const auto& failures = report_.failures;
  const auto count = std::ranges::count(failures, false, &Failure::deferred);
  if (count != 0) {
    const std::string first = failure_text(*std::ranges::find(failures, false, &Failure::deferred));
    return count == 1 ? first : fmt::format("{} (and {} more failed)", first, count - 1);
  }
  if (!results_.empty() || has_earlier_results_) {
    return "";
  }
  return "no size was tuned" + (failures.empty() ? "" : "; " + failure_text(failures.front()));
}

}  // namespace gridtune
