// The integer operations of `Values`. Each is exact modulo its width, or else relies on a limit to
// the launch that `fits` records.
#include <algorithm>
#include <bit>

#include "client/ptx/symbolic/values.hpp"

namespace gridtune::ptx {
namespace {

/// A larger polynomial is no index, and is left as an operation.
constexpr std::size_t most_terms = 24;
constexpr std::size_t most_factors = 8;
/// A value that would wrap in a launch of fewer threads is not taken to fit its type.
constexpr std::uint64_t least_total_limit = 1 << 24;

std::int64_t times(std::int64_t a, std::int64_t b) {
  return static_cast<std::int64_t>(static_cast<std::uint64_t>(a) * static_cast<std::uint64_t>(b));
}

constexpr Type signed_type(unsigned bits) {
  return {Type::Kind::signed_integer, static_cast<std::uint16_t>(bits)};
}

constexpr Type unsigned_type(unsigned bits) {
  return {Type::Kind::unsigned_integer, static_cast<std::uint16_t>(bits)};
}

/// Untyped bits count as unsigned.
Type arithmetic_type(Type type) { return type.is_signed() ? type : unsigned_type(type.bits); }

bool is_coordinate(const Node& node, Coordinate which) {
  return node.kind == Kind::coordinate && node.number == static_cast<int>(which);
}

}  // namespace

/// Bounds a value of coordinates: its magnitude is at most `scale * (total - 1) + rest`.
struct Values::Extent {
  std::int64_t scale = 0;
  std::int64_t rest = 0;
  unsigned axis = 0;
  bool is_natural = true;  ///< it is never negative
};

std::int64_t in_type(std::int64_t value, Type type) {
  const unsigned spare = 64 - type.bits;
  const std::uint64_t raised = static_cast<std::uint64_t>(value) << spare;
  return type.is_signed() ? static_cast<std::int64_t>(raised) >> spare
                          : static_cast<std::int64_t>(raised >> spare);
}

Value Values::number(std::int64_t value) { return sum({{one, value}}); }

Value Values::sum(Terms terms, unsigned bits) {
  std::ranges::sort(terms, {}, &Term::value);
  Terms merged;
  for (const Term& term : terms) {
    if (merged.empty() || merged.back().value != term.value) {
      merged.push_back({term.value, 0});
    }
    const std::uint64_t total = static_cast<std::uint64_t>(merged.back().coefficient) +
                                static_cast<std::uint64_t>(term.coefficient);
    merged.back().coefficient = in_type(static_cast<std::int64_t>(total), signed_type(bits));
  }
  const auto [first, last] = std::ranges::remove(merged, 0, &Term::coefficient);
  merged.erase(first, last);
  return merged.size() == 1 && merged[0].coefficient == 1
             ? merged[0].value
             : make({.kind = Kind::sum, .operands = std::move(merged)});
}

Value Values::combine(Value a, Value b, std::int64_t sign, unsigned bits) {
  Terms all = terms(a);
  for (const Term& term : terms(b)) {
    all.push_back({term.value, times(term.coefficient, sign)});
  }
  const Value total = sum(std::move(all), bits);
  return nodes_[total].operands.size() <= most_terms ? total
                                                     : named(Kind::operation, long_sum, {{total}});
}

/// The sizes of the grid and of the block are only ever needed as their product, the total.
Value Values::product(Terms factors) {
  for (std::size_t i = 0; i < factors.size(); ++i) {
    if (const Node& grid = nodes_[factors[i].value]; is_coordinate(grid, Coordinate::grid_size)) {
      const Value block = coordinate(Coordinate::block_size, grid.serial);
      if (const auto found = std::ranges::find(factors, block, &Term::value);
          found != factors.end()) {
        factors[i].value = coordinate(Coordinate::total, grid.serial);
        factors.erase(found);
        return product(std::move(factors));
      }
    }
  }
  std::ranges::sort(factors, {}, &Term::value);
  return factors.size() == 1 ? factors[0].value
                             : make({.kind = Kind::product, .operands = std::move(factors)});
}

Value Values::multiply(Value a, Value b, unsigned bits) {
  const Terms left = terms(a);
  const Terms right = terms(b);
  Terms all;
  for (const Term& x : left) {
    for (const Term& y : right) {
      Terms joined = factors(x.value);
      std::ranges::copy(factors(y.value), std::back_inserter(joined));
      if (all.size() == most_terms || joined.size() > most_factors) {
        return named(Kind::operation, "product", {{a}, {b}}, 0, true);
      }
      all.push_back({product(std::move(joined)), times(x.coefficient, y.coefficient)});
    }
  }
  return sum(std::move(all), bits);
}

Value Values::part(Value value, const std::function<bool(Value)>& keep) {
  Terms kept;
  std::ranges::copy_if(terms(value), std::back_inserter(kept), keep, &Term::value);
  return sum(std::move(kept));
}

Value Values::narrow(Value value, unsigned bits) {
  Value total = zero;
  for (const Term& term : terms(value)) {
    Value narrowed = one;
    for (const Term& factor : factors(term.value)) {
      const Node& node = nodes_[factor.value];
      const bool is_undone = node.kind == Kind::extension && node.type.bits >= bits;
      narrowed = multiply(narrowed, is_undone ? node[0] : factor.value, bits);
    }
    total = combine(total, narrowed, term.coefficient, bits);
  }
  return total;
}

bool Values::is_flag(Value value) const {
  const Node& node = nodes_[value];
  return node.kind == Kind::selection && constant(node[1]) && constant(node[2]);
}

Value Values::extend(Value value, Type from) {
  if (from.bits >= 64) {
    return value;
  }
  value = narrow(value, from.bits);
  const Node& node = nodes_[value];
  if (const auto known = constant(value)) {
    return number(in_type(*known, from));
  }
  if (is_flag(value)) {
    return select(node[0], extend(node[1], from), extend(node[2], from));
  }
  if (node.kind == Kind::extension && (from.is_signed() || !node.type.is_signed())) {
    return value;
  }
  // A multiple of the index is left as it is, which sets no limit to the total.
  const auto bounds = extent(value);
  const bool is_needed = bounds && (bounds->scale <= 1 || has(value, leaf::shape(bounds->axis)));
  return is_needed && fits(value, from)
             ? value
             : make(
                   {.kind = Kind::extension, .type = arithmetic_type(from), .operands = {{value}}});
}

/// threadIdx is written as the index less the block's first index, and is small though both of
/// those are large.
std::optional<Values::Extent> Values::extent(Value value) const {
  Extent found;
  std::int64_t of_index = 0;
  std::int64_t of_first = 0;
  std::int64_t least = 0;
  const std::uint32_t leaves = nodes_[value].leaves & ~leaf::lane;
  const auto axis_leaves = [](unsigned a) {
    return leaf::index(a) | leaf::total(a) | leaf::shape(a);
  };
  while ((leaves & ~axis_leaves(found.axis)) != 0) {
    if (++found.axis == 3) {
      return std::nullopt;
    }
  }
  for (const auto& [term, coefficient] : terms(value)) {
    const Node& node = nodes_[term];
    const auto is = [&](Value v, Coordinate which) { return is_coordinate(nodes_[v], which); };
    if (coefficient > INT32_MAX || coefficient < -INT32_MAX) {
      return std::nullopt;
    }
    const std::int64_t size = std::abs(coefficient);
    if (is(term, Coordinate::index)) {
      of_index = coefficient;
    } else if (node.kind == Kind::product && node.operands.size() == 2 &&
               ((is(node[0], Coordinate::block_index) && is(node[1], Coordinate::block_size)) ||
                (is(node[1], Coordinate::block_index) && is(node[0], Coordinate::block_size)))) {
      of_first = coefficient;
    } else if (term == one) {
      found.rest += size;
      least += coefficient;
    } else if (node.kind != Kind::coordinate) {
      return std::nullopt;
    } else {
      const bool is_size = !is(term, Coordinate::lane) && !is(term, Coordinate::block_index);
      const bool is_small = is(term, Coordinate::lane) || is(term, Coordinate::block_size);
      found.scale += is_small ? 0 : size;
      found.rest +=
          size * (is_small ? (is_size ? most_per_block_ : warp_size - 1) : (is_size ? 1 : 0));
      found.is_natural = found.is_natural && coefficient > 0;
      least += is_size ? coefficient : 0;
    }
  }
  found.scale += std::abs(of_index + of_first);
  found.rest += std::abs(of_first) * (most_per_block_ - 1);
  found.is_natural = found.is_natural && least >= 0 && of_index >= 0 && of_index + of_first >= 0;
  return found;
}

bool Values::fits(Value value, Type type) {
  const auto bounds = extent(value);
  if (!bounds || !(type.is_signed() || bounds->is_natural)) {
    return false;
  }
  const unsigned bits = std::min<unsigned>(type.bits, 62) - (type.is_signed() ? 1 : 0);
  const std::int64_t room = (std::int64_t{1} << bits) - 1 - bounds->rest;
  if (room < 0 || bounds->scale == 0) {
    return room >= 0;
  }
  // A grid has at most 65535 blocks along y and z.
  if (bounds->axis != 0 && bits >= 16 && is_coordinate(nodes_[value], Coordinate::block_index)) {
    return true;
  }
  const auto limit = static_cast<std::uint64_t>((room / bounds->scale) + 1);
  if (limit < least_total_limit) {
    return false;
  }
  total_limits_.at(bounds->axis) = std::min(total_limits_.at(bounds->axis), limit);
  return true;
}

std::pair<Value, Value> Values::split(Value value, unsigned bits) {
  Terms multiples;
  Terms rest;
  for (const auto& [term, coefficient] : terms(value)) {
    if (std::cmp_greater_equal(std::countr_zero(static_cast<std::uint64_t>(coefficient)), bits)) {
      multiples.push_back({term, coefficient >> bits});
    } else {
      rest.push_back({term, coefficient});
    }
  }
  return {sum(std::move(multiples)), sum(std::move(rest))};
}

Value Values::shift_left(Value value, Value by, unsigned bits) {
  const auto known = constant(by);
  const Value power =
      known ? number(static_cast<std::uint32_t>(*known) < bits
                         ? static_cast<std::int64_t>(std::uint64_t{1} << (*known % 64))
                         : 0)
            : make({.kind = Kind::power_of_two, .type = unsigned_type(bits), .operands = {{by}}});
  return multiply(value, power, bits);
}

Value Values::shift_right(Value value, Value by, Type type) {
  type = arithmetic_type(type);
  const auto count = static_cast<std::uint32_t>(constant(by).value_or(type.bits));
  if (count == 0) {
    return value;
  }
  if (const auto known = constant(value); known && count < type.bits) {
    const std::int64_t bits = in_type(*known, type);
    return number(type.is_signed()
                      ? bits >> count
                      : static_cast<std::int64_t>(static_cast<std::uint64_t>(bits) >> count));
  }
  if (count < type.bits) {
    // This is how a compiler extends the low half of a wide register.
    if (const auto [high, low] = split(value, 32); type.bits == 64 && count <= 32 && low == zero) {
      return shift_left(extend(high, {type.kind, 32}), number(32 - count), 64);
    }
    const auto bounds = extent(value);
    if (bounds && bounds->is_natural) {
      if ((bounds->scale == 0 && bounds->rest >> count == 0) ||
          (count + 1 == type.bits && fits(value, signed_type(type.bits)))) {
        return zero;
      }
      const auto [high, low] = split(value, count);
      if (high != zero && !has(low, ~leaf::lane) && extent(low)->is_natural && fits(value, type)) {
        return add(high, shift_right(low, by, type));
      }
    }
  }
  return make({.kind = Kind::shift, .type = type, .operands = {{value}, {by}}});
}

Value Values::divide(Value a, Value b, Type type) {
  type = arithmetic_type(type);
  const std::int64_t divisor = in_type(constant(b).value_or(0), type);
  if (const auto known = constant(a); known && divisor > 0 && in_type(*known, type) >= 0) {
    return number(in_type(*known, type) / divisor);
  }
  if (const auto bounds = extent(a); divisor > 0 && bounds && bounds->is_natural &&
                                     std::has_single_bit(static_cast<std::uint64_t>(divisor)) &&
                                     fits(a, type)) {
    return shift_right(a, number(std::countr_zero(static_cast<std::uint64_t>(divisor))), type);
  }
  return make({.kind = Kind::quotient, .type = type, .operands = {{a}, {b}}});
}

Value Values::remainder(Value a, Value b, Type type) {
  const Value quotient = divide(a, b, type);
  const Kind kind = nodes_[quotient].kind;
  if (kind == Kind::quotient) {
    return make({.kind = Kind::remainder, .type = arithmetic_type(type), .operands = {{a}, {b}}});
  }
  return constant(a) ? subtract(a, multiply(quotient, b), type.bits)
                     : mask(a, subtract(b, one), type.bits);
}

Value Values::mask(Value a, Value b, unsigned bits) {
  if (constant(a) && !constant(b)) {
    std::swap(a, b);
  }
  const Type type = unsigned_type(bits);
  if (!constant(b)) {
    return make({.kind = Kind::mask, .type = type, .is_commutative = true, .operands = {{a}, {b}}});
  }
  const auto kept = static_cast<std::uint64_t>(in_type(*constant(b), type));
  const auto width = static_cast<unsigned>(std::bit_width(kept));
  a = width < 64 ? split(a, width).second : a;
  if (const auto known = constant(a)) {
    return sum({{one, *known & static_cast<std::int64_t>(kept)}}, bits);
  }
  if (const Node& node = nodes_[a]; is_flag(a)) {
    return select(node[0], mask(node[1], b, bits), mask(node[2], b, bits));
  }
  // A mask that clears only low bits rounds down. Compilers drop its bits above the value's range.
  const std::uint64_t low_bits = (kept & (~kept + 1)) - 1;
  const auto bounds = extent(a);
  const bool is_short = bounds && bounds->is_natural && width < 62 && bounds->scale == 0 &&
                        bounds->rest >> width == 0;
  if (((kept | low_bits) & ((kept | low_bits) + 1)) == 0) {
    if (width == bits || is_short || (width == 31 && fits(a, unsigned_type(31)))) {
      return subtract(a, mask(a, number(static_cast<std::int64_t>(low_bits)), bits), bits);
    }
    if (kept == UINT32_MAX) {
      return extend(a, unsigned_type(32));
    }
  }
  return make({.kind = Kind::mask, .type = type, .operands = {{a}, {b}}});
}

/// Compilers write a sum as a bitwise or if its two parts have no bit in common.
Value Values::bit_or(Value a, Value b, unsigned bits) {
  for (const auto& [high, low] : {std::pair{a, b}, std::pair{b, a}}) {
    if (const auto bounds = extent(low);
        bounds && bounds->is_natural && bounds->scale == 0 &&
        split(high, static_cast<unsigned>(std::bit_width(static_cast<std::uint64_t>(bounds->rest))))
                .second == zero) {
      return add(a, b, bits);
    }
  }
  return named(Kind::operation, "or", {{a}, {b}}, 0, true);
}

}  // namespace gridtune::ptx
