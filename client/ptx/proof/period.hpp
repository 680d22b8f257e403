#pragma once

#include "client/ptx/proof/closed_forms.hpp"

namespace gridtune::ptx {

/// No compiler unrolls a loop of unknown length further.
inline constexpr std::int64_t largest_period = 32;

/// Bounds the number of items after which the tests that steer a stride loop repeat themselves.
/// That takes tests that are linear in the counts, and whose constants and moduli are small.
class Period {
 public:
  /// `scale` is that of the loop's bound.
  Period(ClosedForms& closed, std::int64_t scale)
      : closed_(closed), values_(closed.values), scale_(scale) {}

  /// Takes in a closed form.
  void add(Value value);
  /// Above `largest_period` if none is found.
  [[nodiscard]] std::int64_t length() const;

 private:
  bool enter(Value value);
  void add_sum(Value sum);
  void add_constant_operands(const Node& node);
  [[nodiscard]] bool is_moving(Value value) const;

  ClosedForms& closed_;
  Values& values_;
  std::int64_t scale_;
  Values::Seen seen_;
  std::int64_t largest_ = 1;   // constant that a count meets
  std::int64_t modulus_ = 1;   // the least common multiple of all
  std::int64_t divisors_ = 1;  // the product of all
};

}  // namespace gridtune::ptx
