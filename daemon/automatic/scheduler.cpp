#include "daemon/automatic/scheduler.hpp"

#include <algorithm>

#include "client/formats/cron/cron.hpp"

namespace gridtune {
namespace {

using std::chrono::milliseconds;

constexpr milliseconds shortest_interval = std::chrono::seconds{1};
constexpr milliseconds longest_interval = std::chrono::days{3660};
constexpr std::uint64_t max_schedules = 1000;

/// Timers do not count the time that a machine is suspended, or follow a clock that is set.
constexpr milliseconds longest_wait = std::chrono::minutes{1};

/// Returns the time of the next run, in milliseconds since 1970. An interval keeps the rhythm of
/// `last`, a run that is not after `now`.
std::int64_t run_after(std::int64_t now, const ScheduleInfo& schedule, std::int64_t last) {
  if (!schedule.cron.empty()) {
    const std::chrono::sys_seconds time{std::chrono::seconds{now / 1000}};
    return milliseconds{Cron{schedule.cron}.next_after(time).time_since_epoch()}.count();
  }
  const std::int64_t every = std::max(schedule.every_ms, shortest_interval.count());
  return last + ((((now - last) / every) + 1) * every);
}

}  // namespace

Scheduler::Scheduler(Host& host, Store& store, PluginRegistry& plugins, JobQueue& jobs)
    : host_(host), store_(store), plugins_(plugins), jobs_(jobs), alarm_(host, [this] {
        start();
      }) {}

void Scheduler::start() {
  std::optional<milliseconds> wait = longest_wait;
  try {
    wait = run_due();
  } catch (const std::exception& error) {
    host_.log(LogLevel::error, fmt::format("cannot run schedules: {}", error.what()));
  }
  if (wait) {
    wake_within(*wait);
  }
}

void Scheduler::wake_within(milliseconds time) {
  alarm_.expire_within(std::min(time, longest_wait));
}

void Scheduler::stop() { alarm_.disable(); }

ScheduleInfo Scheduler::add(const ScheduleInfo& wanted) {
  const std::int64_t every_ms = wanted.every_ms;
  if (!wanted.cron.empty() && every_ms != 0) {
    throw UsageError("a schedule has an interval or a cron expression, not both");
  }
  if (wanted.cron.empty() &&
      (every_ms < shortest_interval.count() || every_ms > longest_interval.count())) {
    throw UsageError("a schedule's interval must be at least 1s, and at most ten years");
  }
  const std::int64_t now = host_.wall_time().count();
  const std::int64_t next_run_ms = run_after(now, wanted, now);
  if (store_.schedule_count() >= max_schedules) {
    throw Error("there are {} schedules, which is the limit; remove some", max_schedules);
  }
  plan_tune(wanted.request, store_, plugins_);
  const RowId id = store_.add_schedule(wanted, next_run_ms);
  wake_within(milliseconds{next_run_ms - now});
  return {id, wanted.request, every_ms, wanted.cron, next_run_ms / 1000};
}

ScheduleInfo Scheduler::remove(RowId id) {
  for (const ScheduleInfo& schedule : list()) {
    if (schedule.id == id) {
      store_.remove_schedule(id);
      return schedule;
    }
  }
  throw Error("there is no schedule {}; `gridtune schedule list` lists them", id);
}

std::vector<ScheduleInfo> Scheduler::list() const {
  std::vector<ScheduleInfo> schedules;
  for (StoredSchedule& stored : store_.schedules()) {
    schedules.push_back(std::move(stored.info));
  }
  return schedules;
}

std::optional<milliseconds> Scheduler::run_due() {
  const std::int64_t now = host_.wall_time().count();
  std::optional<milliseconds> wait;
  for (auto [schedule, next] : store_.schedules()) {
    if (next <= now) {
      next = run_after(now, schedule, next);
      store_.set_next_run(schedule.id, next);
      run(schedule);
    } else if (const std::int64_t latest = run_after(now, schedule, now); next > latest) {
      next = latest;  // The clock was set back, or the time zone has changed.
      store_.set_next_run(schedule.id, next);
    }
    wait = std::min(wait.value_or(milliseconds::max()), milliseconds{next - now});
  }
  return wait;
}

void Scheduler::run(const ScheduleInfo& schedule) {
  if (schedule.last_job && jobs_.is_active(schedule.last_job->id)) {
    host_.log(LogLevel::info, fmt::format("schedule {} skips a run: its job {} has not ended",
                                          schedule.id, schedule.last_job->id));
    return;
  }
  try {
    TuneRequest request = schedule.request;
    request.options.yields = true;
    if (request.gpus.empty()) {
      request.gpus.emplace_back(all_gpus);
    }
    jobs_.submit(plan_tune(request, store_, plugins_), {}, schedule.id);
  } catch (const Error& error) {
    // Nobody is waiting for this error, so it is kept where `jobs` and `schedule list` show it.
    host_.log(LogLevel::warning, fmt::format("schedule {}: {}", schedule.id, error.what()));
    store_.add_job({.state = JobState::failed,
                    .title = job_title(schedule.request),
                    .schedule = schedule.id,
                    .created = host_.unix_time(),
                    .error = error.what()},
                   schedule.request);
  }
}

}  // namespace gridtune
