// Stored schedules, which queue a job at an interval.
#pragma once

#include <cstdint>
#include <vector>

#include "job_queue.hpp"

namespace gridtune {

class Scheduler {
 public:
  Scheduler(Host& host, Store& store, PluginRegistry& plugins, JobQueue& jobs);

  /// Queues what is due, once however many times were missed, and keeps doing so.
  void start();
  void stop();

  /// Its first run is one interval from now.
  ScheduleInfo add(const TuneRequest& request, std::int64_t every_ms);
  /// A job that it has queued goes on.
  ScheduleInfo remove(RowId id);
  [[nodiscard]] std::vector<ScheduleInfo> list() const;

 private:
  using TimePoint = std::chrono::steady_clock::time_point;

  void wake_within(std::chrono::milliseconds time);
  /// Returns the time until the next run, if there is a schedule.
  std::optional<std::chrono::milliseconds> run_due();
  void run(const ScheduleInfo& schedule);

  Host& host_;
  Store& store_;
  PluginRegistry& plugins_;
  JobQueue& jobs_;
  std::uint64_t alarm_ = 0;  // only the alarm that was set last counts
  TimePoint alarm_time_ = TimePoint::max();
};

}  // namespace gridtune
