// Evaluates guards and addresses for a launch's arguments and a whole range of indices at once.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "client/ptx/symbolic/values.hpp"

namespace gridtune::ptx {

/// The bytes of each of a kernel's parameters.
using Arguments = std::span<const std::string>;

class Intervals {
 public:
  struct Outcome {
    bool may_hold = false;  ///< any of the guards, at any of the indices
    bool wraps = false;     ///< a value may pass an end of its type
  };

  Intervals() = default;
  /// The roots depend on the indices, the lane and the arguments. Anything else may have any value.
  Intervals(const Values& values, std::span<const Value> roots);

  /// For roots that are guards on one index.
  [[nodiscard]] Outcome at(Arguments arguments, std::uint64_t first_index,
                           std::uint64_t last_index) const;
  /// For roots that are numbers: the least and the greatest, within these indices along each axis.
  [[nodiscard]] std::pair<std::int64_t, std::int64_t> extremes(Arguments arguments,
                                                               const Size& first,
                                                               const Size& last) const;
  /// All that the roots are made of, operands first. An operand's `value` is its place in this
  /// list.
  [[nodiscard]] const std::vector<Node>& parts() const { return parts_; }

 private:
  std::vector<Node> parts_;
  std::vector<Value> roots_;
};

}  // namespace gridtune::ptx
