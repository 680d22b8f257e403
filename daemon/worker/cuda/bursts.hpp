// Exact times: back-to-back launches in a graph, between two events, with no profiler.
#pragma once

#include <span>
#include <vector>

#include "client/model/batch.hpp"
#include "daemon/worker/cuda/timing_plan.hpp"

namespace gridtune::worker {

/// One sample of every burst in turn, `rounds` times over, all enqueued before one wait.
std::vector<Timing> time_bursts(Workload& workload, const TimingPlan& plan,
                                std::span<const Burst> bursts, std::uint32_t rounds);

}  // namespace gridtune::worker
