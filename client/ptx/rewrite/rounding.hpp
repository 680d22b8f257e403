// Where a rewrite could change how floats are rounded.
#pragma once

#include "client/ptx/symbolic/execution.hpp"

namespace gridtune::ptx {

/// Whether it leaves the assembler to choose if a multiplication and an addition are fused.
bool may_fuse(const Function& function);

/// For a kernel that may fuse. Verification shows another rounding only in the code that its inputs
/// reach, so no choice may depend on memory.
std::optional<Obstacle> obstacle_to_open_rounding(const Function& kernel,
                                                  const Execution& execution);

}  // namespace gridtune::ptx
