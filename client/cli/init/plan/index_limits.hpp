// The range of the values in a buffer of indices.
#pragma once

#include "client/cli/init/plan/launch_plan.hpp"

namespace gridtune::cli {

/// Sets `call.index_limits` to the most that keeps the usual call within the program's allocations.
/// If those are not known, it is the length of the rows that the indices choose within.
void find_index_limits(KernelCall& call, const LaunchPlan& plan, DryRun& dry_run);

}  // namespace gridtune::cli
