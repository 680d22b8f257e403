// What has to happen around a launch for its time to mean something.
#pragma once

#include <span>
#include <vector>

#include "daemon/worker/cuda/workload.hpp"

namespace gridtune::worker {

struct TimingPlan {
  bool cold = false;            ///< evict L2 before each launch
  bool restore_inouts = false;  ///< all of them, and not only those that ask for it
  double baseline_ns = 0;

  /// For a slow kernel, events around a single launch are exact enough, and extra launches are
  /// costly.
  [[nodiscard]] bool slow() const { return baseline_ns >= 1e6; }
};

/// Whether a launch's time depends on what the last launch left in place, as a sort's does. The
/// test costs a few launches, so a slow kernel is assumed to need restoring.
bool needs_restoring(Workload& workload, const TimingPlan& plan);

/// Launches that are declared for timing, on restored buffers in the aligned placement.
class TimedBatch {
 public:
  TimedBatch(Workload& workload, const TimingPlan& plan, std::span<const Launch> launches);

  [[nodiscard]] const Candidate& operator[](std::size_t i) const { return candidates_[i]; }

  /// The untimed steps before each timed launch of a candidate; most often there are none.
  [[nodiscard]] std::vector<Step> prologue(std::size_t i) const;
  /// Makes the constants those of this candidate.
  void select(std::size_t i);
  /// Selects a candidate and launches it untimed.
  void warm_up(std::size_t i, std::uint32_t times);

 private:
  [[nodiscard]] std::vector<Step> restoration(std::size_t i) const;

  Workload& workload_;
  TimingPlan plan_;
  std::vector<Candidate> candidates_;
  const Declaration* selected_ = nullptr;
};

}  // namespace gridtune::worker
