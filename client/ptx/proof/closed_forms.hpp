// Finds the loops that step by the total number of threads along one axis, and writes their
// induction variables as polynomials in the count of passes.
#pragma once

#include <set>

#include "client/ptx/symbolic/execution.hpp"

namespace gridtune::ptx {

class ClosedForms {
 public:
  ClosedForms(const Execution& execution, unsigned axis);

  /// The same value, with no induction variable of those loops in it, and with indices widened term
  /// by term. That is exact while none of `widened_indices` wraps.
  Value operator()(Value value);

  /// In the order in which they are entered. None lies within another.
  [[nodiscard]] const std::vector<std::uint32_t>& stride_loops() const { return loops_; }
  /// The stride loop that is or has this loop; 0 if there is none.
  [[nodiscard]] std::uint32_t stride_loop_around(std::uint32_t loop) const;
  /// Python's iterators set their index to zero once they are exhausted. Such a reset is written
  /// as the index plus a term with a marked factor. That term is zero for every item.
  [[nodiscard]] bool has_reset(Value term) const;
  /// They depend on the index and the arguments alone.
  [[nodiscard]] const std::set<Value>& widened_indices() const { return widened_; }

  const Execution& execution;
  Values& values;
  const unsigned axis;
  const Value index;
  const Value total;

 private:
  std::optional<Value> step_of(Value carried);
  std::optional<Value> countdown(Value carried, Value counter);
  std::optional<Value> close_selection(Value condition, Value if_true, Value if_false);
  bool tests_a_count(Value condition);
  bool has_only_counters(Value value);
  void solve(const Loop& loop);
  Value close(Value value, Values::Memo& memo);
  Value close_node(Value value, const Terms& operands);
  std::optional<Value> widened(Value narrow, Type from);
  [[nodiscard]] bool has_factor(Value term, Value factor) const;

  std::vector<std::uint32_t> loops_;
  Values::Memo memo_;
  std::set<Value> widened_;
};

}  // namespace gridtune::ptx
