#include "job.hpp"

#include <algorithm>
#include <tuple>

#include "checks.hpp"
#include "text.hpp"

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
  if (started_) {
    info.seconds = std::chrono::duration<double>(host_.steady_time() - *started_).count();
  }
  if (cancelled_) {
    info.state = JobState::cancelled;
  }
  return info;
}

void Job::start() {
  report_.job.state = JobState::running;
  started_ = host_.steady_time();
  host_.log(LogLevel::info, fmt::format("job {} starts: {}", report_.job.id, report_.job.title));
  attempt([this] {
    store_.update_job(info());
    for (KernelTask& task : plan_.kernels) {
      if (task.recorded) {
        task.version = store_.recorded_version(task.spec);
      } else {
        task.incumbents = store_.incumbents(task.version);
        task.finished = store_.finished_sizes(report_.job.id, task.version);
        has_earlier_results_ = has_earlier_results_ || !task.finished.empty();
      }
    }
  });
}

void Job::tell(const std::string& message) const {
  if (watcher_.progressed) {
    watcher_.progressed({report_.job.id, report_.job.fraction, message});
  }
}

void Job::record(const JobEvent& event) {
  if (report_.job.error.empty()) {
    attempt([&] { std::visit([this](const auto& each) { this->apply(each); }, event); });
  }
}

void Job::cancel() {
  cancelled_ = true;
  cancellation_.request();
  // Stored at once, so that a daemon that dies now does not resume the job.
  attempt([this] { store_.update_job(info()); });
}

JobInfo Job::finish(const std::string& error) {
  attempt([this] { publisher_.flush(); });
  JobInfo& job = report_.job;
  job = info();
  if (job.error.empty() && !cancelled_) {
    job.fraction = error.empty() ? 1 : job.fraction;
    job.error = error.empty() ? failure_summary() : error;
    job.state = JobState::done;
  }
  job.state = job.error.empty() ? job.state : JobState::failed;

  const auto order = [](const Result& result) {
    return std::tie(result.kernel, result.size.x, result.size.y, result.size.z);
  };
  std::ranges::sort(report_.results, {}, order);
  host_.log(job.error.empty() ? LogLevel::info : LogLevel::warning,
            fmt::format("job {} {} after {:.2f} s, with {} results{}", job.id,
                        cancelled_ ? "was cancelled" : "ended", job.seconds, report_.results.size(),
                        job.error.empty() ? "" : ": " + job.error));
  plan_.kernels.clear();  // This unpins the plugins.
  return job;
}

void Job::report() const {
  if (watcher_.finished) {
    watcher_.finished(report_);
  }
}

void Job::apply(const event::Progressed& progressed) {
  report_.job.fraction = std::max(report_.job.fraction, progressed.fraction);
  host_.log(LogLevel::debug, fmt::format("job {}: {}", report_.job.id, progressed.message));
  tell(progressed.message);
}

void Job::apply(const event::SweepBegan& began) {
  report_.device = began.target.device.model.name;
  report_.recorded_on = began.target.device.recorded_on;
  sweep_ = store_.begin_sweep(report_.job.id, plan_.kernels[began.kernel].version, began.target,
                              began.cache, host_.unix_time());
}

void Job::apply(const event::SweepEnded& /*ended*/) { sweep_.reset(); }

void Job::apply(const event::Tuned& tuned) {
  const Result& result = tuned.result;
  if (!store_.add_result(sweep_.value(), result, tuned.measurements, host_.unix_time())) {
    apply(event::Noted{result.kernel +
                       ": pinned sizes keep their pins; `gridtune unpin` frees them"});
  }
  publisher_.changed(result.kernel);
  std::erase_if(report_.results, [&result](const Result& earlier) {
    return earlier.kernel == result.kernel && earlier.size == result.size;
  });
  report_.results.push_back(result);
}

void Job::apply(const event::Failed& failed) {
  report_.failures.push_back(failed.failure);
  if (!failed.failure.deferred && !plan_.options.pin) {
    note_if_still_served(failed.failure.kernel);
  }
  host_.log(LogLevel::warning, fmt::format("job {}: {}", report_.job.id, sentence(failed.failure)));
  if (sweep_) {
    store_.add_failure(*sweep_, failed.failure, failed.measurements, host_.unix_time());
  }
}

void Job::apply(const event::Withdrawn& withdrawn) {
  store_.retire_winner(sweep_.value(), withdrawn.size, host_.unix_time());
  publisher_.changed(withdrawn.kernel);
  std::erase_if(report_.results, [&withdrawn](const Result& earlier) {
    return earlier.kernel == withdrawn.kernel && earlier.size == withdrawn.size;
  });
}

void Job::apply(const event::Counted& counted) {
  store_.amend_result(sweep_.value(), counted.result);
  for (Result& result : report_.results) {
    if (result.kernel == counted.result.kernel && result.size == counted.result.size) {
      result = counted.result;
    }
  }
}

void Job::apply(const event::Noted& noted) {
  if (std::ranges::count(report_.notes, noted.note) == 0) {
    report_.notes.push_back(noted.note);
  }
}

void Job::apply(const event::Checked& checked) {
  if (!checked.device.empty()) {
    report_.device = checked.device;
  }
  report_.checks.push_back(checked.result);
  if (!checked.result.mistakes.empty()) {
    note_if_still_served(checked.result.kernel);
  }
}

/// When all fails, the GPU or the plugin's inputs may be to blame, so earlier winners stay.
void Job::note_if_still_served(const std::string& kernel) {
  if (std::ranges::any_of(plan_.kernels, [&](const KernelTask& task) {
        return task.spec.name == kernel && !task.incumbents.empty();
      })) {
    apply(event::Noted{kernel +
                       ": earlier winners are still served; `gridtune forget` withdraws them"});
  }
}

void Job::attempt(const std::function<void()>& step) {
  try {
    step();
  } catch (const std::exception& error) {
    if (report_.job.error.empty()) {
      report_.job.error = error.what();
    }
    cancellation_.request();
  }
}

std::string Job::failure_summary() const {
  if (plan_.is_check()) {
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
