#include "client/ptx/proof/closed_forms.hpp"

#include <algorithm>

namespace gridtune::ptx {
namespace {

/// A 32-bit value with a larger multiple of the index is a hash, which wraps on purpose.
constexpr std::int64_t largest_widened_factor = 1 << 12;

constexpr std::string_view reset_name = "reset";

}  // namespace

ClosedForms::ClosedForms(const Execution& followed, unsigned along)
    : execution(followed),
      values(*followed.values),
      axis(along),
      index(values.coordinate(Coordinate::index, along)),
      total(values.coordinate(Coordinate::total, along)) {
  for (std::uint32_t number = 1; number < execution.loops.size(); ++number) {
    const Loop& loop = execution.loops[number];
    if (stride_loop_around(number) == 0 && std::ranges::any_of(loop.carried, [this](Value each) {
          return values.has(step_of(each).value_or(zero), leaf::total(axis));
        })) {
      loops_.push_back(number);
      solve(loop);
    }
  }
}

Value ClosedForms::operator()(Value value) { return close(value, memo_); }

std::uint32_t ClosedForms::stride_loop_around(std::uint32_t loop) const {
  const auto later = std::ranges::upper_bound(loops_, loop);
  return later != loops_.begin() && execution.is_within(loop, later[-1]) ? later[-1] : 0;
}

/// A wide index may be stepped in 32 bits, and widened again.
std::optional<Value> ClosedForms::step_of(Value carried) {
  const Value next = values[carried][1];
  const Node& node = values[next];
  const bool is_widened =
      node.kind == Kind::extension && node.type.bits == 32 && values.has(next, leaf::total(axis)) &&
      (*this)(values.extend(values[carried][0], node.type)) == (*this)(values[carried][0]);
  const Value step = values.subtract(is_widened ? node[0] : next, carried);
  return values[step].loop < values[carried].loop ? std::optional{step} : std::nullopt;
}

/// Python's iterators count down the items that are left, and stop at zero.
std::optional<Value> ClosedForms::countdown(Value carried, Value counter) {
  const Value next = values[carried][1];
  if (values.coefficient(next, carried) != 1) {
    return std::nullopt;
  }
  const auto is_positive = [this](Value value) { return values.less(zero, value, signed_wide); };
  Value left = carried;
  for (std::size_t steps = 1; steps < values[next].operands.size(); ++steps) {
    left = values.add(left, values.select(is_positive(left), values.number(-1), zero));
    if (left == next) {
      const Value first = (*this)(values[carried][0]);
      const Value now = values.subtract(
          first, values.multiply(counter, values.number(static_cast<std::int64_t>(steps))));
      return values.select(is_positive(first), values.select(is_positive(now), now, zero), first);
    }
  }
  return std::nullopt;
}

void ClosedForms::solve(const Loop& loop) {
  const auto at_pass = [&](Value carried, Value step, Value pass) {
    return values.add((*this)(values[carried][0]), values.multiply(step, pass));
  };
  std::vector<Value> others;
  for (const Value carried : loop.carried) {
    if (const auto step = step_of(carried)) {
      memo_[carried] = at_pass(carried, (*this)(*step), loop.counter);
    } else if (const auto left = countdown(carried, loop.counter)) {
      memo_[carried] = *left;
    } else {
      others.push_back(carried);
    }
  }
  // A register may also get, for the next pass, a function of the induction variables.
  values.spend(memo_.size());
  Values::Memo trial = memo_;
  for (const Value carried : others) {
    const Value next = close(values[carried][1], trial);
    if (values.coefficient(next, index) == 0 &&
        !values.has(values[carried][1], leaf::total(axis))) {
      continue;
    }
    const Value step = values.subtract(values.substitute(next, loop.counter, one),
                                       values.substitute(next, loop.counter, zero));
    if (values[step].loop < values[carried].loop &&
        next == at_pass(carried, step, values.add(loop.counter, one))) {
      memo_[carried] = at_pass(carried, step, loop.counter);
    } else if (const Value first = (*this)(values[carried][0]);
               values.part(values.subtract(next, first),
                           std::bind_front(&ClosedForms::has_reset, this)) != zero &&
               has_only_counters(next)) {
      const Value before =
          values.substitute(next, loop.counter, values.subtract(loop.counter, one));
      memo_[carried] =
          close_selection(values.equal(loop.counter, zero, 64), first, before).value_or(carried);
    }
  }
}

/// Whether nothing in a closed form changes from pass to pass but the loops' counters.
bool ClosedForms::has_only_counters(Value value) {
  bool has_others = false;
  Values::Seen seen;
  values.walk(value, seen, [&](Value each) {
    const Node& node = values[each];
    has_others = has_others || ((node.kind == Kind::carried || node.kind == Kind::result) &&
                                node.loop >= loops_.back());
    return node.kind != Kind::counter && node.loop >= loops_.back();
  });
  return !has_others;
}

bool ClosedForms::has_reset(Value term) const {
  return std::ranges::any_of(values.factors(term), [this](const Term& factor) {
    return values[factor.value].kind == Kind::operation && values.name(factor.value) == reset_name;
  });
}

bool ClosedForms::tests_a_count(Value condition) {
  bool found = false;
  Values::Seen seen;
  values.walk(condition, seen, [&](Value each) {
    found = found || (values[each].kind == Kind::quotient && values[each][1] == total);
    return !found && values[each].kind != Kind::counter && values.has(each, leaf::total(axis));
  });
  return found;
}

/// As a sum, the index after a loop that may have been skipped shows its passes.
std::optional<Value> ClosedForms::close_selection(Value condition, Value if_true, Value if_false) {
  const Value kept = if_true == zero ? if_false : if_true;
  if ((if_true == zero || if_false == zero) && values.coefficient(kept, index) > 0 &&
      tests_a_count(condition)) {
    const Value reset = values.named(Kind::operation, reset_name, {{kept}});
    return values.add(
        kept, values.multiply(reset, if_true == zero ? condition : values.negate(condition)));
  }
  const Value difference = values.subtract(if_true, if_false);
  return std::ranges::all_of(values.terms(difference),
                             [this](const Term& term) {
                               return has_factor(term.value, total) || has_reset(term.value);
                             })
             ? std::optional{values.add(if_false, values.multiply(difference, condition))}
             : std::nullopt;
}

Value ClosedForms::close(Value value, Values::Memo& memo) {
  return values.rewrite(value, leaf::index(axis) | leaf::total(axis) | leaf::loop, memo,
                        std::bind_front(&ClosedForms::close_node, this));
}

bool ClosedForms::has_factor(Value term, Value factor) const {
  return std::ranges::count(values.factors(term), factor, &Term::value) != 0;
}

Value ClosedForms::close_node(Value value, const Terms& operands) {
  const Node& node = values[value];
  const auto is_count = [this](Value each) {
    return values[each].kind == Kind::quotient && values.has(values[each][1], leaf::total(axis));
  };
  const auto has_small_factors = [&](Value sum) {
    return node.type.bits == 32 || std::ranges::all_of(values.terms(sum), [](const Term& term) {
             return std::in_range<std::int32_t>(term.coefficient);
           });
  };
  if (node.kind == Kind::extension && node.type.bits == 32) {
    if (const auto wide = is_count(operands[0].value) ? operands[0].value
                                                      : widened(operands[0].value, node.type)) {
      return *wide;
    }
  } else if (is_count(value) && std::ranges::all_of(operands, has_small_factors, &Term::value)) {
    // A count of passes is small, and compilers work it out in 32 or 64 bits as they see fit.
    return values.divide(values.narrow(operands[0].value, 32), values.narrow(operands[1].value, 32),
                         signed_word);
  } else if (node.kind == Kind::selection) {
    if (const auto sum =
            close_selection(values.test(operands[0].value), operands[1].value, operands[2].value)) {
      return *sum;
    }
  }
  return values.rebuild(value, operands);
}

/// Compilers step a pointer in place of widening each index, where the index is signed and so is
/// not to overflow. An unsigned one is split only if it cannot wrap.
std::optional<Value> ClosedForms::widened(Value narrow, Type from) {
  const Value moving = values.part(
      narrow, [this](Value term) { return has_factor(term, index) || has_factor(term, total); });
  const std::int64_t offset = values.coefficient(narrow, one);
  const Value rest = values.subtract(values.subtract(narrow, moving), values.number(offset));
  if (moving == zero || (!from.is_signed() &&
                         (rest != zero || offset < 0 || values.coefficient(narrow, index) < 0))) {
    return std::nullopt;
  }
  Value wide = values.add(values.extend(rest, from), values.number(offset));
  for (const auto& [term, coefficient] : values.terms(moving)) {
    Value product = values.number(coefficient);
    for (const Term& factor : values.factors(term)) {
      const Kind kind = values[factor.value].kind;
      const bool is_small =
          kind == Kind::coordinate || kind == Kind::counter || kind == Kind::decision;
      if ((!is_small && (!from.is_signed() || values.has(factor.value, ~leaf::argument))) ||
          coefficient > largest_widened_factor || coefficient < -largest_widened_factor) {
        return std::nullopt;
      }
      product =
          values.multiply(product, is_small ? factor.value : values.extend(factor.value, from));
    }
    wide = values.add(wide, product);
  }
  // A multiple of the total wraps no sooner than the same multiple of the last index.
  const Value must_not_wrap = values.substitute(
      values.part(narrow,
                  [&](Value term) {
                    return !values.has(
                        term, ~(leaf::argument | leaf::index(axis) |
                                (values.has(narrow, leaf::index(axis)) ? 0 : leaf::total(axis))));
                  }),
      total, index);
  widened_.insert(
      values.make({.kind = Kind::extension, .type = signed_word, .operands = {{must_not_wrap}}}));
  return wide;
}

}  // namespace gridtune::ptx
