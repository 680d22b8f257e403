#pragma once

#include "client/ptx/proof/closed_forms.hpp"

namespace gridtune::ptx {

/// Bounds the number of items after which the tests that steer a stride loop repeat themselves.
/// That takes tests that are linear in the counts, and whose constants and moduli are small.
class Period {
 public:
  /// `scale` is that of the loop's bound.
  Period(ClosedForms& closed, std::int64_t scale)
      : closed_(closed), values_(closed.values), scale_(scale) {}

  /// Takes in a closed form.
  void add(Value value);
  /// How many items stand for any number of them. Returns nothing if no period is found.
  [[nodiscard]] std::optional<std::int64_t> items_to_check() const;

 private:
  bool enter(Value value);
  void add_sum(Value sum);
  void add_constant_operands(const Node& node);
  Value sum_offsets(Value value, const Terms& operands);
  [[nodiscard]] std::uint32_t moving_leaves() const;
  [[nodiscard]] bool is_moving(Value value) const;

  ClosedForms& closed_;
  Values& values_;
  std::int64_t scale_;
  Values::Seen seen_;
  Values::Memo summed_;
  std::unordered_map<Value, std::int64_t> offsets_;
  std::int64_t largest_offset_ = 0;
  std::int64_t largest_ = 1;   // constant that a count meets
  std::int64_t modulus_ = 1;   // the least common multiple of all
  std::int64_t divisors_ = 1;  // the product of all
};

}  // namespace gridtune::ptx
