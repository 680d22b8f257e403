// Jobs that wait or run: each in the `GpuQueue` of every GPU that it may use. Replays have their
// own.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "daemon/jobs/gpu_inventory.hpp"
#include "daemon/jobs/gpu_queue.hpp"

namespace gridtune {

/// Totals since the daemon started.
struct JobTally {
  std::map<JobState, std::uint64_t> ended;
  double seconds = 0;
  std::uint64_t yields = 0;
};

class JobQueue {
 public:
  static constexpr std::size_t max_jobs = 100;

  JobQueue(Host& host, Store& store, Publisher& publisher, PluginRegistry& plugins,
           GpuInventory& inventory);
  /// Interrupts the running jobs, and leaves all to be resumed.
  ~JobQueue();

  JobInfo submit(JobPlan plan, JobWatcher watcher, std::optional<RowId> schedule = std::nullopt);
  /// Queues the jobs that the last daemon left unfinished.
  void resume();

  /// A running job ends shortly afterwards. Throws unless the job is queued or running.
  JobInfo cancel(RowId id);
  void cancel_on_demand();
  /// See `GpuQueue::keep_worker`.
  void keep_worker(const std::string& gpu, std::chrono::milliseconds time) {
    queue_of(gpu).keep_worker(time);
  }
  /// Cancels every job but those of schedules, which the next daemon resumes. Refuses new ones.
  void close();

  [[nodiscard]] bool idle() const { return jobs_.empty(); }
  [[nodiscard]] bool is_active(RowId id) const { return jobs_.contains(id); }
  [[nodiscard]] std::vector<JobInfo> active() const;
  /// Active and ended jobs, the newest first.
  [[nodiscard]] std::vector<JobInfo> all() const;
  [[nodiscard]] const JobTally& tally() const { return tally_; }

 private:
  JobPlan plan_again(const UnfinishedJob& job);
  JobInfo enqueue(const JobInfo& info, JobPlan plan, JobWatcher watcher);
  void choose_gpus(Job& job);
  void distribute(Job& job, const std::vector<JobGpu>& chosen);
  GpuQueue& queue_of(const std::string& gpu);
  /// Ends the job if it is over, and has every GPU take its next item.
  void review(Job& job);
  void store_endings();

  Host& host_;
  Store& store_;
  Publisher& publisher_;
  PluginRegistry& plugins_;
  GpuInventory& inventory_;
  bool closed_ = false;
  std::map<RowId, JobInfo> unstored_;  // jobs that ended while the disk was full
  JobTally tally_;
  std::map<RowId, Job> jobs_;
  std::map<std::string, GpuQueue>
      gpu_queues_;  // last, so that their threads end before their jobs do
};

}  // namespace gridtune
