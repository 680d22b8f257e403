// Finds a kernel's axes, blocks and default launch, from its proof and its launch site.
#pragma once

#include "client/cli/init/plan/launch_plan.hpp"
#include "client/ptx/proof/proof.hpp"

namespace gridtune::cli {

LaunchPlan plan_launch(KernelCall& call, const ptx::Function& kernel, const ptx::Proof& proof,
                       const KernelUses& uses, DryRun& dry_run);

}  // namespace gridtune::cli
