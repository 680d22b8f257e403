#include "client/ptx/proof/period.hpp"

#include <algorithm>
#include <bit>
#include <numeric>

namespace gridtune::ptx {
namespace {

/// No compiler unrolls a loop of unknown length further.
constexpr std::int64_t largest_period = 32;
constexpr std::int64_t too_long = largest_period + 1;
constexpr std::int64_t periods_to_check = 4;
constexpr std::int64_t most_items = 8 * largest_period;

std::int64_t capped(std::int64_t number) {
  return std::abs(std::clamp(number, -too_long, too_long));
}

}  // namespace

void Period::add(Value value) {
  values_.walk(value, seen_, std::bind_front(&Period::enter, this));
  values_.rewrite(value, moving_leaves(), summed_, std::bind_front(&Period::sum_offsets, this));
  largest_offset_ = std::max(largest_offset_, offsets_[value]);
}

/// A test may compare two counts, each with its offset.
std::optional<std::int64_t> Period::items_to_check() const {
  const std::int64_t length = std::max(largest_, modulus_) * divisors_;
  const std::int64_t items =
      std::max(periods_to_check * (length + 1), 2 * ((largest_offset_ * divisors_) + length));
  return length <= largest_period && items <= most_items ? std::optional{items} : std::nullopt;
}

std::uint32_t Period::moving_leaves() const {
  return leaf::index(closed_.axis) | leaf::total(closed_.axis) | leaf::loop;
}

/// Constants add up along nested values, as in `max(max(k - 2, 0) - 2, 0)`.
Value Period::sum_offsets(Value value, const Terms& operands) {
  std::int64_t offset = 0;
  for (const Term& operand : operands) {
    offset = std::max(offset, offsets_[operand.value]);
  }
  const bool is_count =
      values_[value].kind == Kind::sum && values_.coefficient(value, closed_.index) == 0;
  offsets_[value] = offset + (is_count ? capped(values_.coefficient(value, one)) : 0);
  return value;
}

bool Period::is_moving(Value value) const { return values_.has(value, moving_leaves()); }

bool Period::enter(Value value) {
  const Node& node = values_[value];
  if (!is_moving(value)) {
    return false;
  }
  const auto is_count = [this](const Term& factor) {
    return is_moving(factor.value) && factor.value != closed_.total &&
           values_[factor.value].kind != Kind::decision;
  };
  switch (node.kind) {
    case Kind::sum:
      add_sum(value);
      return true;
    case Kind::product:
      largest_ = std::ranges::count_if(node.operands, is_count) > 1 ? too_long : largest_;
      return true;
    case Kind::decision:
      return true;
    case Kind::power_of_two:
      largest_ = too_long;
      return false;
    case Kind::coordinate:
    case Kind::counter:
    case Kind::carried:
    case Kind::result:
    case Kind::operation:
      return false;  // A test that needs one of the last three is never settled.
    default:
      largest_ = node.kind != Kind::selection && node.type.bits < 32 ? too_long : largest_;
      add_constant_operands(node);
      return true;
  }
}

/// Beside the index, a constant is a part of the loop's bound, and no count.
void Period::add_sum(Value sum) {
  const bool has_index = values_.coefficient(sum, closed_.index) != 0;
  for (const auto& [term, coefficient] : values_[sum].operands) {
    if (std::ranges::count(values_.factors(term), closed_.total, &Term::value) != 0) {
      largest_ = std::max(largest_, capped(coefficient / scale_));
    } else if (!has_index || (term != closed_.index && is_moving(term))) {
      largest_ = std::max(largest_, capped(coefficient));
    }
  }
}

void Period::add_constant_operands(const Node& node) {
  const std::int64_t last = values_.constant(node.operands.back().value).value_or(too_long);
  if (node.kind == Kind::shift || (node.kind == Kind::quotient && !is_moving(node[1]))) {
    divisors_ = capped(divisors_ *
                       (node.kind == Kind::shift ? std::int64_t{1} << capped(last) : capped(last)));
  } else if (node.kind == Kind::quotient &&
             values_.has(node[1], leaf::index(closed_.axis) | leaf::loop)) {
    largest_ = too_long;  // `1000 / k` keeps changing until the pass k passes 1000.
  } else if (node.kind == Kind::quotient) {
    divisors_ =
        capped(divisors_ * std::max<std::int64_t>(
                               capped(values_.coefficient(node[1], closed_.total) / scale_), 1));
  } else if (node.kind == Kind::mask || node.kind == Kind::remainder) {
    // Compilers clear the sign bit of a count along with its low bits.
    const bool rounds_down =
        node.kind == Kind::mask && last > 0 && (last | (last - 1)) == INT32_MAX;
    const auto bits = static_cast<std::uint64_t>(capped(rounds_down ? (last & -last) - 1 : last));
    modulus_ = capped(std::lcm(modulus_, node.kind == Kind::mask
                                             ? static_cast<std::int64_t>(std::bit_ceil(bits + 1))
                                             : std::max<std::int64_t>(capped(last), 1)));
  } else if (std::ranges::none_of(node.operands, [this](const Term& each) {
               return values_.coefficient(each.value, closed_.index) != 0;
             })) {
    for (const Term& operand : node.operands) {
      largest_ = std::max(largest_, capped(values_.constant(operand.value).value_or(0)));
    }
  }
}

}  // namespace gridtune::ptx
