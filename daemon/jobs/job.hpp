// A job's state, on the service's thread: its work items, the GPUs that hold one, and its report.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <tuple>

#include "daemon/jobs/job_sink.hpp"

namespace gridtune {

/// The client that waits for a job. Either member may be empty.
struct JobWatcher {
  std::function<void(const Progress&)> progressed;
  std::function<void(const JobReport&)> finished;
};

class Job {
 public:
  /// The store already has the job that `info` describes.
  Job(Host& host, Store& store, Publisher& publisher, JobInfo info, JobPlan plan,
      JobWatcher watcher);

  [[nodiscard]] RowId id() const { return report_.job.id; }
  [[nodiscard]] JobInfo info() const;
  [[nodiscard]] const JobPlan& plan() const { return plan_; }

  void split_among(const std::vector<JobGpu>& gpus) { work_ = WorkList{plan_, gpus}; }
  [[nodiscard]] bool has_work_for(const std::string& gpu) const;
  /// Whether no GPU works on the job, and none will again.
  [[nodiscard]] bool is_over() const;

  /// Gives the GPU its next item. The GPU's thread may use the sink until `end_assignment`.
  JobSink& assign(const std::string& gpu, std::optional<std::uint64_t> free_bytes);
  void end_assignment(const std::string& gpu, const AssignmentEnd& end);
  /// Makes one GPU, or all, stop work on the job. Their items remain to be done.
  void interrupt(const std::string& gpu) { running_.at(gpu).cancellation_.request(); }
  void interrupt();

  /// Sends the watcher a progress message.
  void tell(const std::string& message) const;
  void wait_because(const std::string& reason) { report_.job.waiting = reason; }
  void fail(const std::string& error);
  void cancel();
  /// Ends the job for this daemon, and leaves it queued for the next.
  void postpone();
  /// Publishes the table, and returns how the job ended.
  JobInfo finish();
  /// Gives the finished job's report to its watcher.
  void report() const;

 private:
  friend class JobSink;

  /// Kernel, device and size, which is the order of a report's results.
  using ResultKey =
      std::tuple<std::string, std::string, std::uint64_t, std::uint64_t, std::uint64_t>;

  [[nodiscard]] bool is_stopped() const {
    return cancelled_ || postponed_ || !report_.job.error.empty();
  }
  /// If `step` throws, as when the disk is full, the job fails.
  void attempt(const std::function<void()>& step);
  void log(LogLevel level, const std::string& message) const;
  void progress(const std::string& gpu, double of_item, const std::string& message);
  /// Ignores an empty name.
  void add_device(const std::string& name);
  void put_result(const Result& result);
  [[nodiscard]] std::string failure_summary() const;

  Host& host_;
  Store& store_;
  Publisher& publisher_;
  JobPlan plan_;
  JobWatcher watcher_;
  JobReport report_;
  std::map<ResultKey, Result> results_;  // moved into the report at the end
  WorkList work_;
  std::map<std::string, JobSink> running_;  // by GPU
  std::vector<std::string> devices_;
  std::chrono::steady_clock::time_point running_since_;
  bool started_ = false;
  bool cancelled_ = false;
  bool postponed_ = false;
  bool has_earlier_results_ = false;  // from before a restart
};

}  // namespace gridtune
