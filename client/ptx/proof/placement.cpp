#include "client/ptx/proof/placement.hpp"

#include <algorithm>
#include <utility>

#include "client/ptx/proof/intervals.hpp"

namespace gridtune::ptx {
namespace {

/// Whether an address divides the item, and otherwise only adds and multiplies it. A choice or a
/// bitwise operation may give two items one place.
bool is_only_divided(ClosedForms& closed, Value address) {
  Values& values = closed.values;
  bool divides = false;
  bool meets_item = false;
  std::vector<Value> others;
  const auto enter = [&](Value value) {
    const Kind kind = values[value].kind;
    if (!values.has(value, leaf::index(closed.axis))) {
      return false;
    }
    if (kind == Kind::quotient || kind == Kind::remainder || kind == Kind::shift ||
        kind == Kind::mask) {
      divides = true;
      return false;
    }
    if (kind == Kind::selection || (kind == Kind::operation && values.name(value) != long_sum)) {
      others.push_back(value);
    }
    meets_item = meets_item || value == closed.index;
    return true;
  };
  Values::Seen seen;
  values.walk(address, seen, enter);
  seen.clear();
  meets_item = false;
  for (const Value other : std::exchange(others, {})) {
    values.walk(other, seen, enter);
  }
  return divides && !meets_item;
}

}  // namespace

Placement placement_of(ClosedForms& closed, Value address) {
  Values& values = closed.values;
  bool is_loaded = false;
  Values::Seen seen;
  values.walk(address, seen, [&](Value value) {
    const Kind kind = values[value].kind;
    is_loaded =
        is_loaded || (kind == Kind::result && (values.has(value, leaf::index(closed.axis)) ||
                                               values.name(value).starts_with("atom")));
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
    grows = grows || value == closed.index ||
            (node.kind == Kind::result && values.name(value).starts_with("atom"));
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
