// An index over a whole array, which the kernel divides into rows and planes.
#pragma once

#include "client/cli/init/plan/launch_plan.hpp"

namespace gridtune::cli {

/// If the caller passes both an axis's length and the dimensions that the kernel divides its index
/// by, the length becomes a multiple of their product, as that of a whole array is.
void keep_rows_whole(KernelCall& call, const KernelUses& uses, LaunchPlan& plan);

}  // namespace gridtune::cli
