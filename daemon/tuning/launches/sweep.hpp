// One search for one kernel on one bench, over some sizes.
#pragma once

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
  std::optional<SizeRange> widest;   ///< for a plan of one size: the range that it may serve
  std::vector<FailedChoice> failed;  ///< in earlier sweeps and checks; none of them may win
};

/// Receives a sweep's events as they happen, on the sweep's thread. This base ignores them all.
class SweepSink {
 public:
  virtual ~SweepSink() = default;

  virtual void started(const Size& /*size*/, double /*fraction*/) {}
  /// The result replaces the winner of exactly its size.
  virtual void tuned(const Result& /*result*/, const std::vector<Measurement>& /*measurements*/) {}
  virtual void failed(const Failure& /*failure*/,
                      const std::vector<Measurement>& /*measurements*/) {}
  /// The winner of this size, from this sweep or an earlier one, has failed at another size.
  virtual void withdrawn(const Size& /*size*/) {}
  /// An earlier result again, now with its counters.
  virtual void counters_read(const Result& /*result*/) {}
  /// A sentence about the kernel as a whole.
  virtual void noted(const std::string& /*note*/) {}
  /// Once true, the current size ends with the best so far, and the rest are deferred.
  [[nodiscard]] virtual bool out_of_time() const { return false; }
};

/// Why `size` cannot be tuned whatever the device, as a sentence; empty if it can.
std::string size_problem(const KernelSpec& kernel, const Size& size);

void run_sweep(const SweepPlan& plan, Bench& bench, SweepSink& sink);

/// Why no device could ever be served `policy` for this kernel, as a sentence; empty if one could.
std::string policy_problem(const KernelSpec& kernel, const Policy& policy);

/// Verifies a policy that a user has chosen like any winner, whatever its speed.
/// Reports a pinned result for each of the plan's sizes, or for the whole declared range. If the
/// policy fails at any of them, it reports that failure alone.
void run_pinning(const SweepPlan& plan, const Policy& policy, Bench& bench, SweepSink& sink);

}  // namespace gridtune
