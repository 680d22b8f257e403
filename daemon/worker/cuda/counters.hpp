// Hardware counters, from CUPTI's Range Profiler. It may leave the process slower to launch.
#pragma once

#include <span>
#include <vector>

#include "daemon/worker/cuda/timing_plan.hpp"

namespace gridtune::worker {

/// Reads the counters of each launch's main kernel. If they are denied or busy, the `Error` gives
/// the remedy.
std::vector<Counters> read_counters(Workload& workload, const TimingPlan& plan,
                                    std::span<const Launch> launches);

}  // namespace gridtune::worker
