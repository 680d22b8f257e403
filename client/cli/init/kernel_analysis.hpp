// All that is derived about one kernel, from its types to the sizes worth tuning.
#pragma once

#include "client/cli/init/compiled_source.hpp"
#include "client/cli/init/plan/launch_planner.hpp"
#include "client/cli/init/plan/sizes.hpp"
#include "client/formats/capture/capture.hpp"

namespace gridtune::cli {

/// From the debug information if there is any, and else from the symbol.
KernelTypes kernel_types(const CompiledSource& source, const Signature& kernel);

/// Each member is computed from those before it. The source, which must have PTX, and the capture,
/// which may be null, must outlive this.
struct KernelAnalysis {
  KernelAnalysis(const CompiledSource& source, const Signature& signature, const Capture* captured,
                 const GpuAttributes& gpu);

  const Capture* capture;
  std::string_view host_dump;
  ptx::Module module;
  const ptx::Function& kernel;
  ptx::Proof proof;
  ptx::Execution execution;
  KernelTypes types;
  KernelUses uses;
  DryRun dry_run;
  HostValues host;
  KernelCall call;
  LaunchPlan plan;
  Lengths lengths;
  VariableSet unknown;  ///< the variables that have neither a value nor an axis
  Point smallest;
  Point largest;
};

}  // namespace gridtune::cli
