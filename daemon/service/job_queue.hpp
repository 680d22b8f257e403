// Jobs that wait or run: in order on one lane for each GPU, and on another for replays.
#pragma once

#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "job.hpp"
#include "lane.hpp"

namespace gridtune {

class JobQueue {
 public:
  static constexpr std::size_t max_jobs = 100;

  JobQueue(Host& host, Store& store, Publisher& publisher, PluginRegistry& plugins);
  /// Interrupts the running jobs, and leaves all to be resumed.
  ~JobQueue();
  JobQueue(const JobQueue&) = delete;
  JobQueue& operator=(const JobQueue&) = delete;

  JobInfo submit(JobPlan plan, JobWatcher watcher, std::optional<RowId> schedule = std::nullopt);
  /// Queues the jobs that the last daemon left unfinished.
  void resume();

  /// A running job ends shortly afterwards. Throws unless the job is queued or running.
  JobInfo cancel(RowId id);
  /// Cancels every job, and refuses new ones.
  void close();

  [[nodiscard]] bool idle() const { return jobs_.empty(); }
  [[nodiscard]] bool is_active(RowId id) const { return jobs_.contains(id); }
  [[nodiscard]] std::vector<JobInfo> active() const;
  /// With those that have ended; the newest first.
  [[nodiscard]] std::vector<JobInfo> all() const;

 private:
  struct Track {
    std::deque<Job*> jobs;           // the first one runs
    std::unique_ptr<Worker> worker;  // only the lane touches it
    Lane lane;
  };

  Track& track_for(const JobPlan& plan);
  JobPlan plan_again(const UnfinishedJob& job);
  JobInfo enqueue(const JobInfo& info, JobPlan plan, JobWatcher watcher);
  void start_first(Track& track);
  void run_on_lane(Track& track, Job& job);
  void finish(Track& track, Job& job, const std::string& error);
  void store_endings();

  Host& host_;
  Store& store_;
  Publisher& publisher_;
  PluginRegistry& plugins_;
  bool closed_ = false;
  std::map<RowId, JobInfo> unstored_;  // jobs that ended while the disk was full
  std::map<RowId, Job> jobs_;
  std::map<std::string, Track> tracks_;  // last, so that lanes end before their jobs do
};

}  // namespace gridtune
