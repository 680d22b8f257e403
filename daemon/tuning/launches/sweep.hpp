// One search for one kernel on one bench, over some sizes.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "client/model/failed_choice.hpp"
#include "daemon/tuning/measure/bench.hpp"

namespace gridtune {

struct SweepPlan {
  KernelSpec kernel;
  Target target;            ///< from the bench's `open()`
  std::vector<Size> sizes;  ///< empty: those that the kernel declares
  SweepOptions options;
  std::vector<Result> incumbents;    ///< what is served today for this kernel and device model
  std::vector<Size> finished;        ///< sizes to leave out, when a sweep resumes
  std::optional<SizeRange> reach;    ///< of the one size, in place of the usual
  std::vector<FailedChoice> failed;  ///< in earlier sweeps and checks; none of them may win
};

/// A sweep reports each size as it ends, on its own thread. Every member must be set.
struct SweepEvents {
  std::function<void(const Size& size, double fraction)> started;
  /// The result replaces the winner of exactly its size.
  std::function<void(const Result&, const std::vector<Measurement>&)> tuned;
  std::function<void(const Failure&, const std::vector<Measurement>&)> failed;
  /// The winner of this size, from this sweep or an earlier one, has a policy that failed
  /// elsewhere.
  std::function<void(const Size& size)> withdrawn;
  /// An earlier result again, now with its counters.
  std::function<void(const Result&)> counted;
  /// A sentence about the kernel as a whole.
  std::function<void(const std::string&)> noted;
  /// Once true, the size in hand ends with the best so far, and the rest are deferred.
  std::function<bool()> out_of_time;
};

/// Why `size` cannot be tuned whatever the device, as a sentence; empty if it can.
std::string size_problem(const KernelSpec& kernel, const Size& size);

void run_sweep(const SweepPlan& plan, Bench& bench, const SweepEvents& events);

}  // namespace gridtune
