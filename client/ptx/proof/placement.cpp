#include "client/ptx/proof/placement.hpp"

#include <algorithm>
#include <utility>

#include "client/ptx/proof/intervals.hpp"

namespace gridtune::ptx {
namespace {

bool is_division(const Node& node) {
  return node.kind == Kind::quotient || node.kind == Kind::remainder || node.kind == Kind::shift ||
         node.kind == Kind::mask;
}

bool is_ticket(const Values& values, Value value) {
  return values[value].kind == Kind::result && values.name(value).starts_with("atom");
}

/// The parts of `roots` that have the item, down to their divisions and no further.
std::vector<Value> parts_above_divisions(ClosedForms& closed, std::span<const Value> roots) {
  std::vector<Value> parts;
  Values::Seen seen;
  for (const Value root : roots) {
    closed.values.walk(root, seen, [&](Value value) {
      if (!closed.values.has(value, leaf::index(closed.axis))) {
        return false;
      }
      parts.push_back(value);
      return !is_division(closed.values[value]);
    });
  }
  return parts;
}

/// Whether an address divides the item, and otherwise only adds and multiplies it. A choice or a
/// bitwise operation may give two items one place.
bool is_only_divided(ClosedForms& closed, Value address) {
  const Values& values = closed.values;
  const std::vector<Value> parts = parts_above_divisions(closed, {&address, 1});
  std::vector<Value> others;
  std::ranges::copy_if(parts, std::back_inserter(others), [&](Value part) {
    const Kind kind = values[part].kind;
    return kind == Kind::selection || (kind == Kind::operation && values.name(part) != long_sum);
  });
  return std::ranges::any_of(parts, [&](Value part) { return is_division(values[part]); }) &&
         std::ranges::count(parts_above_divisions(closed, others), closed.index) == 0;
}

}  // namespace

Placement placement_of(ClosedForms& closed, Value address) {
  Values& values = closed.values;
  bool is_loaded = false;
  Values::Seen seen;
  values.walk(address, seen, [&](Value value) {
    const Kind kind = values[value].kind;
    is_loaded = is_loaded || is_ticket(values, value) ||
                (kind == Kind::result && values.has(value, leaf::index(closed.axis)));
    return kind != Kind::carried && kind != Kind::counter;
  });
  if (is_loaded || !values.has(address, leaf::index(closed.axis))) {
    return is_loaded ? Placement::loaded : Placement::fixed;
  }
  return is_only_divided(closed, address) ? Placement::divided : Placement::computed;
}

bool repeats(ClosedForms& closed, Value address, Value per_item) {
  Values& values = closed.values;
  bool grows = false;
  Values::Seen seen;
  values.walk(address, seen, [&](Value value) {
    const Node& node = values[value];
    grows = grows || value == closed.index || is_ticket(values, value);
    return node.kind != Kind::remainder && node.kind != Kind::mask;
  });
  if (!grows || per_item == zero || values.has(per_item, ~leaf::index(closed.axis))) {
    return !grows;
  }
  // Compilers write a remainder by a constant as the index less a multiple of a quotient.
  const Intervals offsets{values, {&per_item, 1}};
  const auto offset_of = [&](std::uint64_t item) {
    return offsets.extremes({}, {item, item, item}, {item, item, item});
  };
  const std::uint64_t step = magnitude(values.coefficient(per_item, closed.index));
  const bool has_period = std::ranges::any_of(values.terms(per_item), [&](const Term& term) {
    const std::uint64_t period = step != 0 ? magnitude(term.coefficient) / step : 0;
    return period > 1 && period < max_total && offset_of(period) == offset_of(0);
  });
  constexpr std::uint64_t far_item = (1 << 24) + 12345;
  const auto [least, greatest] = offset_of(far_item);
  return has_period || std::cmp_less(std::max(greatest, -least), far_item / 64);
}

}  // namespace gridtune::ptx
