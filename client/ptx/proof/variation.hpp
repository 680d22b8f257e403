// Tells which values may differ between the threads along one axis, or with their total.
#pragma once

#include "client/ptx/symbolic/execution.hpp"

namespace gridtune::ptx {

class Variation {
 public:
  Variation(const Execution& execution, unsigned axis);

  /// Once a thread stores anything that varies in its local memory, all that it loads there may.
  [[nodiscard]] bool varies(Value value) const;
  [[nodiscard]] bool any_operand_varies(const Event& event) const;
  /// Whether a loop might end in some threads, and not in others.
  [[nodiscard]] bool may_not_end(const Loop& loop) const;

 private:
  Values& values_;
  std::uint32_t leaves_;
  Values::Seen varying_loads_;
};

}  // namespace gridtune::ptx
