// The sizes and blocks for which a draft holds, and the sizes worth tuning.
#pragma once

#include "client/cli/init/plan/lengths.hpp"

namespace gridtune::cli {

/// Gives the axes that are left to dimensions of unknown value, and the others an example's value.
/// Returns the variables that are then still unknown.
VariableSet add_dimensions(KernelCall& call, DryRun& dry_run, const Lengths& lengths,
                           LaunchPlan& plan);

/// Narrows the plan's blocks, and each axis's lengths, to those at which the host code launches
/// what the plan does, and a dry run stays aligned and within the buffers. A length that does not
/// hold for all of an unknown block is taken away.
void limit_sizes(KernelCall& call, DryRun& dry_run, Lengths& lengths, LaunchPlan& plan);

/// The smallest and the largest call to tune. They are the program's, as far as that is known.
std::pair<Point, Point> sizes_to_tune(const KernelCall& call, const Lengths& lengths,
                                      const LaunchPlan& plan);

}  // namespace gridtune::cli
