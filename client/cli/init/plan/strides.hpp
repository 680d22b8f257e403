// The strides of arrays whose layout the host code takes from its caller.
#pragma once

#include "client/cli/init/plan/launch_plan.hpp"

namespace gridtune::cli {

/// Gives each such stride the value at which the rows that it steps over touch, as they do in a
/// contiguous array. If all are between single elements, there are no such rows, and they stay
/// unknown.
void pack_strides(KernelCall& call, const KernelUses& uses, const LaunchPlan& plan,
                  DryRun& dry_run);

}  // namespace gridtune::cli
