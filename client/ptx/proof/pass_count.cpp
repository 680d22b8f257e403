#include "client/ptx/proof/pass_count.hpp"

namespace gridtune::ptx {
namespace {

/// It keeps the arithmetic below far from overflow.
constexpr std::int64_t largest_multiple = 1 << 24;

bool is_modest(std::int64_t number) {
  return number <= largest_multiple && number >= -largest_multiple;
}

bool are_the_same_two(Value a, Value b, Value c, Value d) {
  return (a == c && b == d) || (a == d && b == c);
}

Value without_total(ClosedForms& closed, Value value) {
  return closed.values.part(
      value, [&](Value term) { return !closed.values.has(term, leaf::total(closed.axis)); });
}

/// Whether `strides * D + rest` is at least `least` for every D from 1 up.
template <class Linear>
bool is_at_least(const std::optional<Linear>& value, std::int64_t least, std::int64_t strides = 0) {
  return value && value->strides >= strides && value->strides - strides + value->rest >= least;
}

template <class Linear>
bool is_at_most(const std::optional<Linear>& value, std::int64_t most, std::int64_t strides = 0) {
  return value && value->strides <= strides && value->strides - strides + value->rest <= most;
}

}  // namespace

std::optional<LoopBound> LoopBound::of(ClosedForms& closed, Value test, std::uint32_t loop) {
  Values& values = closed.values;
  const Node& node = values[test];
  if (node.kind != Kind::less || node.type.bits < 32) {
    return std::nullopt;
  }
  LoopBound bound{.left = without_total(closed, node[0]),
                  .right = without_total(closed, node[1]),
                  .type = node.type};
  const Value difference = values.subtract(bound.right, bound.left, node.type.bits);
  const std::int64_t slope = values.coefficient(difference, closed.index);
  const auto is_fixed = [&](Value side) {
    const Value rest = values.part(side, [&](Value term) { return term != closed.index; });
    // An unsigned index that starts below zero, or counts down to it, wraps. Whether an offset
    // makes it do so is checked for each launch, which takes a bound that follows from the
    // arguments.
    const bool wraps =
        !node.type.is_signed() && rest != side &&
        (std::ranges::any_of(values.terms(side),
                             [](const Term& term) { return term.coefficient < 0; }) ||
         (!values.constant(rest) &&
          values.has(difference, ~(leaf::argument | leaf::lane | leaf::index(closed.axis)))));
    return !wraps && values[rest].loop < loop &&
           !values.depends(rest, leaf::index(closed.axis) | leaf::total(closed.axis));
  };
  if (slope == 0 || !is_modest(slope) || !is_fixed(bound.left) || !is_fixed(bound.right)) {
    return std::nullopt;
  }
  const Value is_less = values.less(bound.left, bound.right, node.type);
  bound.condition = slope < 0 ? is_less : values.negate(is_less);
  bound.slack = slope < 0 ? difference : values.subtract(one, difference, node.type.bits);
  bound.scale = std::abs(slope);
  return bound;
}

void PassCount::set_counter(Value counter, std::int64_t passes) {
  counters_[counter] = values_.number(passes);
  memo_ = counters_;
}

Value PassCount::operator()(Value value) {
  return values_.rewrite(value, leaf::index(closed_.axis) | leaf::total(closed_.axis) | leaf::loop,
                         memo_, std::bind_front(&PassCount::settle, this));
}

PassCount::Span PassCount::span_of(Value value, unsigned bits) {
  const std::int64_t slope = values_.coefficient(value, closed_.index);
  const std::int64_t slacks = slope == 0 ? 0 : (slope < 0 ? 1 : -1);
  const Value rest = values_.narrow(
      values_.subtract(value, values_.multiply(bound_.slack, values_.number(slacks))), bits);
  const std::int64_t totals = values_.coefficient(rest, closed_.total);
  const auto offset =
      values_.constant(values_.part(rest, [this](Value term) { return term != closed_.total; }));
  if (!offset || !is_modest(*offset) || !is_modest(totals) || totals % bound_.scale != 0) {
    return {};
  }
  const Linear whole{(totals / bound_.scale) + (slacks * items_), *offset};
  const Linear far{whole.strides, whole.rest - (slack_ == Slack::partial_last_stride ? slacks : 0)};
  std::optional<Linear> near =
      slack_ == Slack::whole_strides ? whole : Linear{whole.strides - slacks, whole.rest + slacks};
  if (items_ == 0 && slacks != 0) {
    near.reset();  // The slack of a thread with no item may be as negative as it likes.
  }
  return slacks > 0 ? Span{near, far} : Span{far, near};
}

/// The sign of a difference settles a comparison only if neither side wraps. That is checked for
/// the sides of the loop's bound, with each launch's arguments.
PassCount::Span PassCount::span_of_comparison(Type type, Value left, Value right) {
  const Value a = without_total(closed_, left);
  const Value b = without_total(closed_, right);
  const Value difference = values_.subtract(right, left);
  if (type.bits == bound_.type.bits && type.is_signed() == bound_.type.is_signed() &&
      (are_the_same_two(a, b, bound_.left, bound_.right) || (a == b && a == bound_.left))) {
    return span_of(difference, type.bits);
  }
  // Below a bound that an index from zero has not reached, neither width nor sign matters.
  const auto low = [this](Value value) { return values_.narrow(value, 32); };
  const bool is_from_zero = !values_.has(bound_.left, ~leaf::index(closed_.axis)) &&
                            values_.coefficient(bound_.left, one) >= 0 &&
                            values_.coefficient(bound_.left, closed_.index) > 0;
  return is_from_zero && items_ > 0 && type.bits >= 32 &&
                 are_the_same_two(low(a), low(b), low(bound_.left), low(bound_.right))
             ? span_of(difference, 32)
             : Span{};
}

Value PassCount::settle(Value value, const Terms& operands) {
  const Node& node = values_[value];
  const Value a = operands.empty() ? zero : operands[0].value;
  const Value b = operands.size() < 2 ? zero : operands[1].value;
  if (node.kind == Kind::less) {
    const Span span = span_of_comparison(node.type, a, b);
    if (is_at_least(span.low, 1) || is_at_most(span.high, 0)) {
      return is_at_least(span.low, 1) ? one : zero;
    }
  } else if (node.kind == Kind::extension && node.type.bits == 32 && slack_ != Slack::any) {
    // A remainder of the slack.
    if (const Span span = span_of(a, 64); is_at_least(span.low, 0) && is_at_most(span.high, 0, 1)) {
      return a;
    }
  } else if (node.kind == Kind::equal) {
    const Span span = span_of(values_.subtract(b, a), node.type.bits);
    if (is_at_least(span.low, 1) || is_at_most(span.high, -1)) {
      return zero;
    }
  } else if (const Span divisor =
                 node.kind == Kind::quotient && !values_.has(b, leaf::index(closed_.axis))
                     ? span_of(b, 32)
                     : Span{};
             divisor.low && divisor.low->strides > 0 && divisor.low->rest == 0) {
    const Span span = span_of(a, node.type.bits);
    const std::int64_t each = divisor.low->strides;
    if (const std::int64_t count =
            span.low ? (span.low->strides - (span.low->rest < 0 ? 1 : 0)) / each : -1;
        count >= 0 && is_at_least(span.low, 0, count * each) &&
        is_at_most(span.high, -1, (count + 1) * each)) {
      return values_.number(count);
    }
  } else if (node.kind == Kind::selection && a > one && values_[a][1] == one &&
             values_[a][2] == zero) {
    // Where the sides of a minimum or a maximum may be equal, either will do.
    const Node& test = values_[values_[a][0]];
    if (test.kind == Kind::less && are_the_same_two(b, operands[2].value, test[0], test[1]) &&
        is_at_least(span_of_comparison(test.type, test[0], test[1]).low, 0)) {
      return b;
    }
  }
  return values_.rebuild(value, operands);
}

}  // namespace gridtune::ptx
