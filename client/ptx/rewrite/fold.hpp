// Turns arguments into constants.
#pragma once

#include "client/model/keys/rewrite.hpp"
#include "client/ptx/symbolic/execution.hpp"
#include "client/ptx/syntax/excerpt.hpp"

namespace gridtune::ptx {

/// The arguments that a kernel's addresses and conditions are computed from: mostly sizes,
/// strides and switches. A folded value is stored, so those that are only compared with data or
/// mixed into it, such as a key, are left out.
std::vector<FoldedArgument> size_arguments(const Execution& execution);

void fold_arguments(Excerpt& excerpt, std::span<const FoldedArgument> arguments);

}  // namespace gridtune::ptx
