// Where all the results of a work item go: into the store, the table and the job's report.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "daemon/catalog/publisher.hpp"
#include "daemon/jobs/work_list.hpp"
#include "daemon/tuning/launches/sweep.hpp"
#include "daemon/tuning/variants/winner_check.hpp"

namespace gridtune {

class Job;

/// A work item that a GPU has taken, with all that its runner needs from the store.
struct Assignment {
  const KernelTask& task;
  std::string gpu;
  SweepOptions options;  ///< with the item's own part and memory limit
  std::optional<WorkList::Duration> time_limit;
  /// These are read when the GPU takes the item, since earlier items change them.
  std::vector<Served> incumbents;
  std::vector<Served> unverified;  ///< winners that have not passed the task's criteria
  std::vector<Size> finished;
  std::vector<FailedChoice> failed;
};

struct AssignmentEnd {
  enum class Why : std::uint8_t {
    finished,  ///< also if the kernel has failed, which the sink is told
    cancelled,
    yielded,
    no_worker,
  };

  Why why = Why::finished;
  std::string reason;
  WorkList::Duration spent{};  ///< without any wait for the GPU's lock
};

/// The GPU's thread calls the public functions. Each posts its step to the service's thread, which
/// alone touches the store and the job, so storing is off a sweep's critical path.
class JobSink final : public SweepSink {
 public:
  using CubinSource = std::function<std::string(const Variant&)>;
  using Deadline =
      std::chrono::time_point<std::chrono::steady_clock, std::chrono::duration<double>>;

  JobSink(Job& job, Assignment assignment);

  [[nodiscard]] const Assignment& assignment() const { return assignment_; }
  [[nodiscard]] const Cancellation& cancellation() const { return cancellation_; }
  /// `fraction` is of the item. Throws `Cancelled` if the item is to stop.
  void progress(double fraction, std::string message);

  /// Must come before a sweep's own events. A replay has no `cubins`.
  void begin_sweep(const SweepPlan& plan, CubinSource cubins, std::optional<Deadline> deadline);
  void started(const Size& size, double fraction) override;
  void tuned(const Result& result, const std::vector<Measurement>& measurements) override;
  void failed(const Failure& failure, const std::vector<Measurement>& measurements) override;
  void withdrawn(const Size& size) override;
  void counters_read(const Result& result) override;
  void noted(const std::string& note) override;
  [[nodiscard]] bool out_of_time() const override;
  /// Must come before the winner that names this hash.
  void store_module(std::string hash, std::string bytes);
  /// The incumbents that the sweep has left in place although a size has failed. Whatever made it
  /// fail may have undone the evidence for them.
  [[nodiscard]] std::vector<Result> winners_to_verify_again() const;

  /// `device` is a model's name, or empty if the kernel did not load.
  void checked(CheckFindings findings, std::string device);
  void advised(Advice advice);
  /// A proved launch was wrong at this size. That suspends every winner of the kernel, at any size.
  void refuted(const Size& size);
  /// Rewritten code was wrong. The kernel loses all its rewrites, and keeps its winners.
  void rewrites_refuted();
  /// The result of a search in another tuner's results is reported, and not stored.
  void peer_results_searched(Result result, std::string recorded_on);
  /// Stored winners have been verified again. In a check, it must come after `checked`.
  void rechecked(const DeviceModel& device, std::vector<WinnerVerdict> verdicts);

 private:
  friend class Job;

  [[nodiscard]] const KernelTask& task() const { return assignment_.task; }
  /// Runs `step` on the service's thread, unless the job has failed. If it throws, the job fails.
  void post(std::function<void()> step);
  void store_cubin(const std::optional<Variant>& variant);
  /// Adds what the search does not know, such as the regret, and whether the default is assumed.
  [[nodiscard]] Result completed(Result result,
                                 std::span<const Measurement> measurements = {}) const;
  /// These five run on the service's thread.
  void report_measurements(const std::vector<Measurement>& measurements);
  void store_wrong_choices(const Size& size, const std::vector<Measurement>& measurements);
  void withdraw(const Size& size);
  void ban_rewrites();
  void apply_verdicts(std::vector<WinnerVerdict> verdicts);

  Job& job_;
  Host& host_;
  Store& store_;
  Publisher& publisher_;
  Assignment assignment_;  // constant once the GPU's thread has it
  Cancellation cancellation_;

  // Only the GPU's thread touches these.
  CubinSource cubins_;
  std::optional<Deadline> deadline_;
  std::vector<Result> standing_;  // incumbents that the sweep has not replaced or withdrawn
  bool size_failed_ = false;

  // Only the service's thread touches these.
  std::optional<RowId> sweep_;
  DeviceModel device_;
  std::vector<Failure> failures_;  // dropped if the item is to be done again
};

/// "dot at 2^20: the reason".
std::string failure_text(const Failure& failure);

}  // namespace gridtune
