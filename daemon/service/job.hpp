// The part of a job that lives on the service's thread: it stores what its lane reports.
#pragma once

#include <functional>
#include <optional>
#include <string>

#include "job_runner.hpp"
#include "publisher.hpp"

namespace gridtune {

/// Whoever waits for a job. Either member may be empty.
struct JobWatcher {
  std::function<void(const Progress&)> progressed;
  std::function<void(const JobReport&)> finished;
};

class Job {
 public:
  /// `info` is that of a job that the store already has.
  Job(Host& host, Store& store, Publisher& publisher, JobInfo info, JobPlan plan,
      JobWatcher watcher);

  [[nodiscard]] JobInfo info() const;
  /// The lane reads these two while the job runs.
  [[nodiscard]] const JobPlan& plan() const { return plan_; }
  [[nodiscard]] const Cancellation& cancellation() const { return cancellation_; }

  /// Completes the plan from the store.
  void start();
  void tell(const std::string& message) const;
  /// If the store fails, so does the job.
  void record(const JobEvent& event);
  void cancel();
  /// Has the lane give up, while the store keeps the job as unfinished.
  void interrupt() { cancellation_.request(); }
  /// Publishes, and returns how the job ended. `error` is what ended it early, if anything.
  JobInfo finish(const std::string& error);
  /// Gives the finished job's report to its watcher.
  void report() const;

 private:
  void apply(const event::Progressed& progressed);
  void apply(const event::SweepBegan& began);
  void apply(const event::SweepEnded& ended);
  void apply(const event::Tuned& tuned);
  void apply(const event::Failed& failed);
  void apply(const event::Withdrawn& withdrawn);
  void apply(const event::Counted& counted);
  void apply(const event::Noted& noted);
  void apply(const event::Checked& checked);
  void note_if_still_served(const std::string& kernel);
  void attempt(const std::function<void()>& step);
  [[nodiscard]] std::string failure_summary() const;

  Host& host_;
  Store& store_;
  Publisher& publisher_;
  JobPlan plan_;
  JobWatcher watcher_;
  JobReport report_;
  Cancellation cancellation_;
  std::optional<RowId> sweep_;
  std::optional<std::chrono::steady_clock::time_point> started_;
  bool cancelled_ = false;
  bool has_earlier_results_ = false;  // from before a restart
};

}  // namespace gridtune
