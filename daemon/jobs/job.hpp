// The part of a job that lives on the service's thread: it stores what its lanes report.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>

#include "daemon/catalog/publisher.hpp"
#include "daemon/jobs/job_runner.hpp"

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
  [[nodiscard]] const JobPlan& plan() const { return plan_; }

  void seat(const std::vector<Seat>& seats) { work_ = WorkList{plan_, seats}; }
  [[nodiscard]] bool has_work_for(const std::string& gpu) const;
  /// No GPU works on it, and none will again.
  [[nodiscard]] bool is_over() const;

  /// The GPU's lane may read the shift until `end_shift`.
  const Shift& begin_shift(const std::string& gpu, std::optional<std::uint64_t> free_bytes);
  /// If the store fails, so does the job.
  void record(const std::string& gpu, const JobEvent& event);
  void end_shift(const std::string& gpu, const ShiftEnd& end);
  /// Has one lane, or all, give up. The work remains to be done.
  void interrupt(const std::string& gpu) { turns_.at(gpu).shift.cancellation.request(); }
  void interrupt();

  void tell(const std::string& message) const;
  void wait_because(const std::string& reason) { report_.job.waiting = reason; }
  void fail(const std::string& error);
  void cancel();
  /// Ends it for this daemon, and leaves it queued for the next.
  void shelve();
  /// Publishes, and returns how the job ended.
  JobInfo finish();
  /// Gives the finished job's report to its watcher.
  void report() const;

 private:
  using TimePoint = std::chrono::steady_clock::time_point;

  /// What is kept of a shift on this side.
  struct Turn {
    std::string gpu;
    Shift shift;
    std::optional<RowId> sweep;
    DeviceModel device;
    std::vector<Failure> failures;  // dropped if the piece is to be done again
  };

  void apply(Turn& turn, const event::Progressed& progressed);
  void apply(Turn& turn, const event::SweepBegan& began);
  void apply(Turn& turn, const event::Tuned& tuned);
  void apply(Turn& turn, const event::Failed& failed);
  void apply(Turn& turn, const event::Withdrawn& withdrawn);
  void apply(Turn& turn, const event::Counted& counted);
  void apply(Turn& turn, const event::Noted& noted);
  void apply(Turn& turn, const event::Checked& checked);
  void apply(Turn& turn, const event::Searched& searched);
  void apply(Turn& turn, const event::Compiled& compiled);
  void apply(Turn& turn, const event::Advised& advised);
  void apply(Turn& turn, const event::Rechecked& rechecked);
  void withdraw(const Turn& turn, const Size& size);
  void drop_result(const Turn& turn, const Size& size);
  static bool is_result_of(const Turn& turn, const Result& result, const Size& size);
  [[nodiscard]] bool is_stopped() const {
    return cancelled_ || shelved_ || !report_.job.error.empty();
  }
  void attempt(const std::function<void()>& step);
  [[nodiscard]] std::string failure_summary() const;

  Host& host_;
  Store& store_;
  Publisher& publisher_;
  JobPlan plan_;
  JobWatcher watcher_;
  JobReport report_;
  WorkList work_;
  std::map<std::string, Turn> turns_;
  std::vector<std::string> devices_;
  TimePoint running_since_;  // while there are turns
  bool started_ = false;
  bool cancelled_ = false;
  bool shelved_ = false;
  bool has_earlier_results_ = false;  // from before a restart
};

}  // namespace gridtune
