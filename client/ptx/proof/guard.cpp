#include "client/ptx/proof/guard.hpp"

#include <algorithm>

#include "client/ptx/proof/dependence.hpp"

namespace gridtune::ptx {
namespace {

/// A larger factor of the index in 32 bits belongs to a hash, which wraps on purpose.
constexpr std::int64_t largest_index_factor = 1 << 16;

/// Where a value goes as the index grows, for as long as nothing wraps.
enum class Trend : std::uint8_t { bounded, rising, falling, unknown };

Trend opposite(Trend trend) {
  return trend == Trend::rising ? Trend::falling
                                : (trend == Trend::falling ? Trend::rising : trend);
}

Trend trend_of_sum(Trend a, Trend b) {
  return a == Trend::bounded ? b : (b == Trend::bounded || a == b ? a : Trend::unknown);
}

class GuardFinder {
 public:
  GuardFinder(Values& values, unsigned axis) : values_(values), index_(leaf::index(axis)) {}

  /// Drops from a condition the tests that a large index does not settle, as if each might go
  /// either way.
  Value settled_part(Value condition) {
    return weakened(
        values_.rewrite(condition, index_, memo_, [this](Value value, const Terms& operands) {
          const Node& node = values_[value];
          if (node.kind != Kind::decision) {
            trends_[value] = find_trend(value);
            return value;
          }
          const Value high = weakened(operands[1].value);
          const Value low = weakened(operands[2].value);
          return trend(node[0]) == Trend::rising || trend(node[0]) == Trend::falling
                     ? values_.decide(values_.test(node[0]), high, low)
                     : values_.either(high, low);
        }));
  }

  /// Whether the settled part of a condition holds for large indices.
  [[nodiscard]] bool holds_in_the_end(Value settled) const {
    while (settled > one) {
      const Node& node = values_[settled];
      settled = node[trend(node[0]) == Trend::rising ? 1 : 2];
    }
    return settled == one;
  }

 private:
  [[nodiscard]] Value weakened(Value condition) const {
    return condition == zero || values_.has(condition, index_) ? condition : one;
  }

  [[nodiscard]] Trend trend(Value value) const {
    if (values_.has(value, ~(index_ | leaf::argument | leaf::lane))) {
      return Trend::unknown;
    }
    const auto found = trends_.find(value);
    return found != trends_.end() ? found->second
                                  : (values_.has(value, index_) ? Trend::unknown : Trend::bounded);
  }

  /// The trend of a sum that is taken as a number of this type.
  [[nodiscard]] Trend trend_as(Value value, Type type) const {
    const Trend found = trend(value);
    const bool may_be_a_hash = std::ranges::any_of(values_.terms(value), [&](const Term& term) {
      return values_.has(term.value, index_) &&
             (term.coefficient > largest_index_factor || term.coefficient < -largest_index_factor ||
              (!type.is_signed() && values_[term.value].kind == Kind::product));
    });
    const bool wraps_soon = type.bits < 32 || (type.bits == 32 && may_be_a_hash) ||
                            (found == Trend::falling && !type.is_signed());
    return found != Trend::bounded && wraps_soon ? Trend::unknown : found;
  }

  /// Whether a shift leaves next to nothing of any index that a proof covers.
  [[nodiscard]] bool keeps_only_top_bits(const Node& shift) const {
    const std::int64_t count = values_.constant(shift[1]).value_or(0);
    return count >= 24 && std::ranges::all_of(values_.terms(shift[0]), [&](const Term& term) {
             return !values_.has(term.value, index_) || count >= shift.type.bits - 1 ||
                    (values_[term.value].kind != Kind::product && term.coefficient > 0 &&
                     term.coefficient >> (count - 24) <= 1);
           });
  }

  /// A test that ends up true counts as rising. Arguments are taken to be positive factors; the
  /// bound for a launch is found from their values.
  [[nodiscard]] Trend find_trend(Value value) const {
    const Node& node = values_[value];
    Trend found = Trend::bounded;
    switch (node.kind) {
      case Kind::coordinate:
        return Trend::rising;
      case Kind::sum:
        for (const auto& [term, coefficient] : node.operands) {
          found = trend_of_sum(found, coefficient > 0 ? trend(term) : opposite(trend(term)));
        }
        return found;
      case Kind::product:
        for (std::size_t moving = 0; const Term& factor : node.operands) {
          if (values_.has(factor.value, index_)) {
            found = moving++ == 0 ? trend(factor.value) : Trend::unknown;
          }
        }
        return found;
      case Kind::extension:
        return trend_as(node[0], node.type);
      case Kind::quotient:
      case Kind::shift:
        if (node.kind == Kind::shift && keeps_only_top_bits(node)) {
          return Trend::bounded;
        }
        return values_.has(node[1], index_) ? Trend::unknown : trend_as(node[0], node.type);
      case Kind::remainder:
        return values_.has(node[1], index_) ? Trend::unknown : Trend::bounded;
      case Kind::mask:
        found = Trend::unknown;
        if (const std::int64_t kept = values_.constant(node[1]).value_or(-1);
            kept >= 0 && kept < largest_index_factor) {
          found = Trend::bounded;
        }
        return found;
      case Kind::less:
        return trend_of_sum(opposite(trend_as(node[0], node.type)), trend_as(node[1], node.type));
      case Kind::equal:
        found = trend_of_sum(opposite(trend_as(node[0], node.type)), trend_as(node[1], node.type));
        return found == Trend::rising ? Trend::falling : found;
      default:
        return Trend::unknown;
    }
  }

  Values& values_;
  std::uint32_t index_;
  Values::Memo memo_;
  std::unordered_map<Value, Trend> trends_;
};

}  // namespace

std::vector<const Event*> events_to_guard(const Execution& execution, const Variation& variation,
                                          Purpose purpose) {
  const auto needs_guard = [&](const Event& event) {
    if (event.is(Action::warp) || event.is(Action::trap)) {
      return (event.is(Action::trap) || purpose == Purpose::any_grid) &&
             (variation.varies(event.condition) || variation.any_operand_varies(event));
    }
    if (execution.is_local(event)) {
      return !event.is_library_scratch &&
             (variation.varies(event.address) ||
              (purpose == Purpose::any_grid && variation.any_operand_varies(event)));
    }
    return !event.is(Action::load) || variation.varies(event.address) ||
           (purpose == Purpose::bounds_guard && variation.varies(event.condition));
  };
  std::vector<const Event*> found;
  for (const Event& event : execution.events) {
    if (needs_guard(event)) {
      found.push_back(&event);
    }
  }
  return found;
}

std::string_view noun_for(const Event& event) {
  if (event.is(Action::load) || event.is(Action::store)) {
    return event.is(Action::load) ? "a load" : "a store";
  }
  return event.is(Action::atomic) ? "an atomic"
                                  : (event.is(Action::warp) ? "a warp operation" : "a trap");
}

Guard find_guard(const Execution& execution, unsigned axis) {
  Values& values = *execution.values;
  GuardFinder finder{values, axis};
  Guard guard;
  const auto add = [&](Value condition, std::string_view noun, Place place) {
    const Value settled = finder.settled_part(condition);
    if (!guard.obstacle && finder.holds_in_the_end(settled)) {
      guard.obstacle = {
          fmt::format(
              "it has {} that no comparison of the index along {} with the arguments guards", noun,
              axis_letter(axis)),
          place};
    }
    guard.place = guard.condition == zero ? place : guard.place;
    guard.condition = values.either(guard.condition, settled);
  };
  const Variation variation{execution, axis};
  for (const Event* event : events_to_guard(execution, variation, Purpose::bounds_guard)) {
    add(event->condition, noun_for(*event), event->place);
  }

  for (const Loop& loop : execution.loops) {
    if (variation.may_not_end(loop)) {
      add(loop.entered, "a loop", loop.place);
    }
  }
  return guard;
}

}  // namespace gridtune::ptx
