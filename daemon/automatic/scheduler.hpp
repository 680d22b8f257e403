// Stored schedules, which queue a job at an interval or at the times of a cron expression.
#pragma once

#include <vector>

#include "daemon/host/alarm.hpp"
#include "daemon/jobs/job_queue.hpp"

namespace gridtune {

class Scheduler {
 public:
  Scheduler(Host& host, Store& store, PluginRegistry& plugins, JobQueue& jobs);

  /// Queues each schedule that is due, once however many runs were missed, and keeps doing so.
  void start();
  void stop();

  /// A schedule has either an interval, whose first run is one interval from now, or a cron
  /// expression.
  ScheduleInfo add(const ScheduleInfo& wanted);
  /// A job that the schedule has queued already goes on.
  ScheduleInfo remove(RowId id);
  [[nodiscard]] std::vector<ScheduleInfo> list() const;

 private:
  void wake_within(std::chrono::milliseconds time);
  /// Returns the time until the next run, if there is a schedule.
  std::optional<std::chrono::milliseconds> run_due();
  void run(const ScheduleInfo& schedule);

  Host& host_;
  Store& store_;
  PluginRegistry& plugins_;
  JobQueue& jobs_;
  Alarm alarm_;
};

}  // namespace gridtune
