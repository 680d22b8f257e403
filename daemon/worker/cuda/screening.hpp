// A quick, rough time for each of many launches.
#pragma once

#include <span>
#include <vector>

#include "client/model/batch.hpp"
#include "daemon/worker/cuda/timing_plan.hpp"

namespace gridtune::worker {

std::vector<Timing> screen_with_cupti(Workload& workload, const TimingPlan& plan,
                                      std::span<const Launch> launches, std::uint32_t warm_ups,
                                      std::uint32_t rounds);

/// Times short bursts between events, where CUPTI cannot be used.
std::vector<Timing> screen_with_events(Workload& workload, const TimingPlan& plan,
                                       std::span<const Launch> launches, std::uint32_t warm_ups,
                                       std::uint32_t rounds);

}  // namespace gridtune::worker
