// The search among the builds of one call, each of which has one launch.
#pragma once

#include "client/model/call.hpp"
#include "daemon/tuning/launches/sweep.hpp"

namespace gridtune {

/// Verifies the builds against each other, and races those that are right. The sink gets one result
/// or one failure, with a measurement for each build and each of the call's `others`.
void run_configuration_sweep(const SweepPlan& plan, const Call& call, const BenchOpener& open,
                             SweepSink& sink);

}  // namespace gridtune
