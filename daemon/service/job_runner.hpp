// The part of a job that runs on a lane: one sweep or check after another. It never touches the
// store.
#pragma once

#include <cstddef>
#include <functional>
#include <string>
#include <variant>
#include <vector>

#include "host.hpp"
#include "job_plan.hpp"

namespace gridtune {

namespace event {

struct Progressed {
  double fraction = 0;
  std::string message;
};

/// The events that follow belong to this sweep, up to the next `SweepEnded`.
struct SweepBegan {
  std::size_t kernel = 0;  ///< an index into the plan
  Target target;
  CacheMode cache = CacheMode::warm;
};

struct SweepEnded {};

struct Tuned {
  Result result;
  std::vector<Measurement> measurements;
};

struct Failed {
  Failure failure;
  std::vector<Measurement> measurements;
};

struct Withdrawn {
  std::string kernel;
  Size size;
};

struct Counted {
  Result result;
};

struct Noted {
  std::string note;
};

struct Checked {
  CheckResult result;
  std::string device;  ///< empty if the kernel did not load
};

}  // namespace event

using JobEvent =
    std::variant<event::Progressed, event::SweepBegan, event::SweepEnded, event::Tuned,
                 event::Failed, event::Withdrawn, event::Counted, event::Noted, event::Checked>;

/// A kernel that fails is an event. What ends the whole job is thrown: `Cancelled`, or
/// `WorkerUnavailable`. `worker` may be null for a replay.
void run_job(const JobPlan& plan, Worker* worker, const Host& host,
             const Cancellation& cancellation, const std::function<void(JobEvent)>& emit);

}  // namespace gridtune
