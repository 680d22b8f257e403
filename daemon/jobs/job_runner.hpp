// The part of a job that runs on a lane: one sweep or check. It never touches the store.
#pragma once

#include <cstddef>
#include <functional>
#include <string>
#include <variant>
#include <vector>

#include "daemon/host/host.hpp"
#include "daemon/jobs/work_list.hpp"
#include "daemon/tuning/variants/winner_check.hpp"

namespace gridtune {

namespace event {

struct Progressed {
  double fraction = 0;  ///< of the piece
  std::string message;
};

/// The events that follow belong to this sweep.
struct SweepBegan {
  Target target;
  CacheMode cache = CacheMode::warm;
};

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

/// A cubin that the next event names.
struct Compiled {
  std::string hash;
  std::string cubin;
};

struct Advised {
  Advice advice;
  std::string device;
};

/// The outcome of searching another tuner's results. It is reported, and not stored.
struct Searched {
  Result result;
  std::string recorded_on;
};

struct Noted {
  std::string note;
};

struct Checked {
  CheckResult result;
  std::string device;  ///< empty if the kernel did not load
  std::vector<FailedChoice> wrong;
  std::vector<FailedChoice> cleared;
};

/// Stored winners were verified again.
struct Rechecked {
  DeviceModel device;
  std::vector<WinnerVerdict> verdicts;
};

}  // namespace event

using JobEvent = std::variant<event::Progressed, event::SweepBegan, event::Tuned, event::Failed,
                              event::Withdrawn, event::Counted, event::Noted, event::Checked,
                              event::Searched, event::Compiled, event::Advised, event::Rechecked>;

/// One GPU's turn at one piece of a job.
struct Shift {
  const JobPlan* plan = nullptr;
  Piece piece;
  std::optional<WorkList::Duration> time;
  std::optional<std::uint64_t> memory_limit;
  /// These four are read when the shift begins, since those before it change them.
  std::vector<Served> incumbents;
  std::vector<Served> unverified;  ///< winners that have not passed the task's criteria
  std::vector<FailedChoice> failed;
  std::vector<Size> finished;
  Cancellation cancellation;

  [[nodiscard]] const KernelTask& task() const { return plan->kernels[piece.kernel]; }
};

struct ShiftEnd {
  enum class Why : std::uint8_t {
    finished,  ///< also if the kernel has failed, which is an event
    cancelled,
    yielded,
    no_worker,
  };

  Why why = Why::finished;
  std::string reason;
  WorkList::Duration spent{};  ///< without any wait for the GPU's lock
};

/// `worker` may be null for a replay.
ShiftEnd run_shift(const Shift& shift, Worker* worker, Host& host,
                   const std::function<void(JobEvent)>& emit);

}  // namespace gridtune
