#include "client/cli/init/kernel_analysis.hpp"

#include <algorithm>

#include "client/cli/init/captured_call.hpp"
#include "client/cli/init/plan/flat_index.hpp"
#include "client/cli/init/plan/index_limits.hpp"
#include "client/cli/init/plan/strides.hpp"
#include "client/ptx/syntax/reader.hpp"

namespace gridtune::cli {
namespace {

KernelTypes with_inferred(KernelTypes types, const ptx::Execution& execution,
                          const ptx::Function& kernel) {
  infer_types(execution, kernel, types.fields);
  return types;
}

}  // namespace

KernelTypes kernel_types(const CompiledSource& source, const Signature& kernel) {
  const auto declared = types_from_debug_info(source.cubin, kernel.symbol);
  return declared && std::ranges::equal(declared->parameters, kernel.parameter_bytes, {},
                                        &KernelParameter::bytes)
             ? *declared
             : types_from_symbol(kernel.symbol, kernel.parameter_bytes);
}

KernelAnalysis::KernelAnalysis(const CompiledSource& source, const Signature& signature,
                               const Capture* captured, const GpuAttributes& gpu)
    : capture(captured),
      host_dump(source.host_dump),
      module(ptx::read_module(source.ptx)),
      kernel(*module.function(signature.symbol)),
      proof(ptx::prove(module, kernel)),
      execution(ptx::execute(module, kernel, ptx::Unit::thread, ptx::AtObstacle::go_on)),
      types(with_inferred(kernel_types(source, signature), execution, kernel)),
      uses(find_uses(module, kernel, execution, types.fields)),
      dry_run(module, execution, uses, types.fields),
      call(host,
           capture != nullptr
               ? std::vector{captured_site(*capture, types, host)}
               : find_launch_sites(source.host_dump, signature.symbol, types.fields, host, gpu),
           types.fields, uses),
      plan(plan_launch(call, kernel, proof, uses, dry_run)) {
  keep_rows_whole(call, uses, plan);
  pack_strides(call, uses, plan, dry_run);
  find_index_limits(call, plan, dry_run);
  lengths = find_lengths(call, uses, plan, dry_run);
  unknown = add_dimensions(call, dry_run, lengths, plan);
  // The data of a capture suits its own size only.
  for (unsigned axis = 0; axis < 3 && capture != nullptr; ++axis) {
    plan.freeze(axis, call.usual);
    plan.pinned = call.used;
  }
  limit_sizes(call, dry_run, lengths, plan);
  std::tie(smallest, largest) = sizes_to_tune(call, lengths, plan);
}

}  // namespace gridtune::cli
