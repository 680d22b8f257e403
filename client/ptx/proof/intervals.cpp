#include "client/ptx/proof/intervals.hpp"

#include <algorithm>
#include <cstring>
#include <map>

namespace gridtune::ptx {
namespace {

__extension__ using Wide = __int128;

/// A value is one of these integers, modulo the width in which it is used.
struct Range {
  Wide low = 0;
  Wide high = 0;

  [[nodiscard]] bool is_point() const { return low == high; }
};

Range whole_range(Type type) {
  const Wide count = Wide{1} << type.bits;
  return type.is_signed() ? Range{-count / 2, (count / 2) - 1} : Range{0, count - 1};
}

Range hull(std::initializer_list<Wide> ends) { return {std::min(ends), std::max(ends)}; }

class Evaluation {
 public:
  Evaluation(std::span<const Node> parts, Arguments arguments, const Size& first, const Size& last)
      : arguments_(arguments), first_(first), last_(last) {
    for (const Node& part : parts) {
      ranges_.push_back(evaluate(part));
    }
  }

  [[nodiscard]] Range operator[](Value value) const { return ranges_[value]; }
  [[nodiscard]] bool wraps() const { return wraps_; }

 private:
  static std::optional<Range> without_wrap(Range range, Type type) {
    const Range whole = whole_range(type);
    const Wide turns = (range.low - whole.low) >> type.bits;
    const Wide shift = turns * (Wide{1} << type.bits);
    return range.high - shift <= whole.high
               ? std::optional{Range{range.low - shift, range.high - shift}}
               : std::nullopt;
  }

  /// Keeps both factors within 64 bits, so that their product fits.
  static Range times(Range a, Range b) {
    a = without_wrap(a, signed_wide).value_or(whole_range(signed_wide));
    b = without_wrap(b, signed_wide).value_or(whole_range(signed_wide));
    const Range product = hull({a.low * b.low, a.low * b.high, a.high * b.low, a.high * b.high});
    return without_wrap(product, signed_wide).value_or(whole_range(signed_wide));
  }

  Range operand(const Node& node, std::size_t i) {
    const auto range = without_wrap((*this)[node[i]], node.type);
    wraps_ = wraps_ || !range;
    return range.value_or(whole_range(node.type));
  }

  [[nodiscard]] Range argument(const Node& node) const {
    const std::size_t bytes = node.type.bits / 8;
    if (node.serial >= arguments_.size() || node.number < 0 || bytes > sizeof(std::int64_t) ||
        static_cast<std::size_t>(node.number) + bytes > arguments_[node.serial].size()) {
      return whole_range(signed_wide);
    }
    std::int64_t bits = 0;
    std::memcpy(&bits, arguments_[node.serial].data() + node.number, bytes);
    bits = in_type(bits, {Type::Kind::signed_integer, node.type.bits});
    return {bits, bits};
  }

  Range divided(const Node& node) {
    const Range b = node.kind == Kind::shift ? (*this)[node[1]] : operand(node, 1);
    if (node.kind == Kind::shift && b.is_point() && b.low >= 0) {
      const Range a = operand(node, 0);
      const auto count = static_cast<unsigned>(std::min<Wide>(b.low, node.type.bits));
      return {a.low >> count, a.high >> count};
    }
    if (node.kind == Kind::shift || b.low <= 0) {
      return whole_range(node.type);
    }
    const Range a = operand(node, 0);
    if (node.kind == Kind::quotient) {
      return hull({a.low / b.low, a.low / b.high, a.high / b.low, a.high / b.high});
    }
    return a.is_point() && b.is_point() ? Range{a.low % b.low, a.low % b.low}
                                        : Range{a.low < 0 ? 1 - b.high : 0, b.high - 1};
  }

  Range masked(const Node& node) const {
    const Range a = without_wrap((*this)[node[0]], node.type).value_or(whole_range(node.type));
    const Range b = without_wrap((*this)[node[1]], node.type).value_or(whole_range(node.type));
    return a.is_point() && b.is_point() ? Range{a.low & b.low, a.low & b.low}
                                        : Range{0, std::min(a.high, b.high)};
  }

  Range evaluate(const Node& node) {
    Range found{node.kind == Kind::product ? 1 : 0, node.kind == Kind::product ? 1 : 0};
    switch (node.kind) {
      case Kind::sum:
        for (const auto& [term, coefficient] : node.operands) {
          const Range scaled = times((*this)[term], {coefficient, coefficient});
          found = {found.low + scaled.low, found.high + scaled.high};
        }
        return found;
      case Kind::product:
        for (const Term& factor : node.operands) {
          found = times(found, (*this)[factor.value]);
        }
        return found;
      case Kind::coordinate:
        return node.number == static_cast<int>(Coordinate::lane)
                   ? Range{0, warp_size - 1}
                   : Range{first_[node.serial], last_[node.serial]};
      case Kind::argument:
        return argument(node);
      case Kind::extension:
        return operand(node, 0);
      case Kind::quotient:
      case Kind::remainder:
      case Kind::shift:
        return divided(node);
      case Kind::power_of_two:
        found = (*this)[node[0]];
        return found.is_point() && found.low >= 0 && found.low < node.type.bits
                   ? Range{Wide{1} << found.low, Wide{1} << found.low}
                   : whole_range(node.type);
      case Kind::mask:
        return masked(node);
      case Kind::less:
      case Kind::equal:
        return compared(node.kind, operand(node, 0), operand(node, 1));
      case Kind::decision:
      case Kind::selection:
        return chosen((*this)[node[0]], (*this)[node[1]], (*this)[node[2]]);
      default:
        return whole_range(signed_wide);
    }
  }

  static Range compared(Kind kind, Range a, Range b) {
    const bool may_hold = kind == Kind::less ? a.low < b.high : a.low <= b.high && b.low <= a.high;
    const bool must_hold =
        kind == Kind::less ? a.high < b.low : may_hold && a.is_point() && b.is_point();
    return {must_hold ? 1 : 0, may_hold ? 1 : 0};
  }

  static Range chosen(Range condition, Range a, Range b) {
    return condition.is_point() ? (condition.low != 0 ? a : b)
                                : hull({a.low, a.high, b.low, b.high});
  }

  Arguments arguments_;
  Size first_;
  Size last_;
  boost::container::small_vector<Range, 32> ranges_;
  bool wraps_ = false;
};

/// What a loop carries or memory holds is not followed.
bool is_followed(const Node& node) {
  return node.kind != Kind::operation && node.kind != Kind::result && node.kind != Kind::carried &&
         node.kind != Kind::counter;
}

}  // namespace

Intervals::Intervals(const Values& values, std::span<const Value> roots) {
  std::map<Value, Value> places;
  for (std::vector<Value> open{roots.begin(), roots.end()}; !open.empty();) {
    const Value value = open.back();
    open.pop_back();
    if (places.try_emplace(value).second && is_followed(values[value])) {
      std::ranges::transform(values[value].operands, std::back_inserter(open), &Term::value);
    }
  }
  for (auto& [value, place] : places) {
    place = static_cast<Value>(parts_.size());
    Node& part = parts_.emplace_back(values[value]);
    part.operands.resize(is_followed(part) ? part.operands.size() : 0);
    for (Term& operand : part.operands) {
      operand.value = places.at(operand.value);
    }
  }
  std::ranges::transform(roots, std::back_inserter(roots_),
                         [&](Value root) { return places.at(root); });
}

Intervals::Outcome Intervals::at(Arguments arguments, std::uint64_t first_index,
                                 std::uint64_t last_index) const {
  if (roots_.empty()) {
    return {};
  }
  const Evaluation evaluation{parts_,
                              arguments,
                              {first_index, first_index, first_index},
                              {last_index, last_index, last_index}};
  return {std::ranges::any_of(roots_, [&](Value guard) { return evaluation[guard].high != 0; }),
          evaluation.wraps()};
}

std::pair<std::int64_t, std::int64_t> Intervals::extremes(Arguments arguments, const Size& first,
                                                          const Size& last) const {
  const Evaluation evaluation{parts_, arguments, first, last};
  Range all{INT64_MAX, INT64_MIN};
  for (const Value root : roots_) {
    all = {std::min(all.low, evaluation[root].low), std::max(all.high, evaluation[root].high)};
  }
  const bool fits = all.low > INT64_MIN && all.high <= INT64_MAX;
  return {fits ? static_cast<std::int64_t>(all.low) : -INT64_MAX,
          fits ? static_cast<std::int64_t>(all.high) : INT64_MAX};
}

}  // namespace gridtune::ptx
