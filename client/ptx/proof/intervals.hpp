// Evaluates guards for a launch's arguments and a whole range of indices at once.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "client/ptx/symbolic/values.hpp"

namespace gridtune::ptx {

class Intervals {
 public:
  struct Outcome {
    bool may_hold = false;  ///< any of the guards, at any of the indices
    bool wraps = false;     ///< a value may pass an end of its type
  };

  /// The guards depend on one index, the lane and the arguments. All must outlive this.
  Intervals(const Values& values, std::span<const Value> guards,
            std::span<const std::string> arguments);

  [[nodiscard]] Outcome at(std::uint64_t first_index, std::uint64_t last_index) const;
  /// For values that are numbers, in place of guards.
  [[nodiscard]] std::uint64_t largest_magnitude(std::uint64_t index) const;

 private:
  const Values& values_;
  std::span<const Value> guards_;
  std::span<const std::string> arguments_;
  std::vector<Value> order_;  // all that the guards are made of, operands first
};

}  // namespace gridtune::ptx
