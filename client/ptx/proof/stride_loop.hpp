// Proves that all of a kernel's effects lie in grid-stride loops along one axis.
#pragma once

#include "client/ptx/symbolic/execution.hpp"

namespace gridtune::ptx {

struct StrideLoops {
  std::optional<Obstacle> obstacle;
  /// The conditions that a thread has a first item. They are given, even with an obstacle, if
  /// totals that reach all of these bounds are proved to agree.
  std::vector<Value> guards;
  std::vector<Value> widened_indices;  ///< as in `ClosedForms`
};

StrideLoops prove_stride_loops(const Execution& execution, unsigned axis);

}  // namespace gridtune::ptx
