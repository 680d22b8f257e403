// Where a rewrite could change how floats are rounded.
#pragma once

#include "client/ptx/symbolic/execution.hpp"

namespace gridtune::ptx {

/// Whether it leaves the assembler to choose if a multiplication and an addition are fused.
bool may_fuse(const Function& function);

/// The first choice that may depend on memory. One input need not take both of its sides.
std::optional<Place> find_choice_by_data(const Execution& execution);

}  // namespace gridtune::ptx
