#include "client/ptx/proof/closed_forms.hpp"

#include <algorithm>

namespace gridtune::ptx {
namespace {

/// A 32-bit value with a larger multiple of the index is a hash, which wraps on purpose.
constexpr std::int64_t largest_widened_factor = 1 << 12;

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

void ClosedForms::solve(const Loop& loop) {
  const auto at_pass = [&](Value carried, Value step, Value pass) {
    return values.add((*this)(values[carried][0]), values.multiply(step, pass));
  };
  std::vector<Value> others;
  for (const Value carried : loop.carried) {
    if (const auto step = step_of(carried)) {
      memo_[carried] = at_pass(carried, (*this)(*step), loop.counter);
    } else {
      others.push_back(carried);
    }
  }
  // A register may also get, for the next pass, a function of the induction variables.
  values.spend(memo_.size());
  Values::Memo trial = memo_;
  for (const Value carried : others) {
    if (const Value next = values[carried][1]; !values.has(next, leaf::total(axis))) {
      continue;
    }
    const Value next = close(values[carried][1], trial);
    const Value step = values.subtract(values.substitute(next, loop.counter, one),
                                       values.substitute(next, loop.counter, zero));
    if (values[step].loop < values[carried].loop &&
        next == at_pass(carried, step, values.add(loop.counter, one))) {
      memo_[carried] = at_pass(carried, step, loop.counter);
    }
  }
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
  if (node.kind == Kind::extension && node.type.bits == 32) {
    if (const auto wide = is_count(operands[0].value) ? operands[0].value
                                                      : widened(operands[0].value, node.type)) {
      return *wide;
    }
  } else if (is_count(value)) {
    // A count of passes is small, and compilers work it out in 32 or 64 bits as they see fit.
    return values.divide(values.narrow(operands[0].value, 32), values.narrow(operands[1].value, 32),
                         signed_word);
  } else if (node.kind == Kind::selection) {
    // This is the index after a loop that may have been skipped. As a sum, it shows its passes.
    const Value difference = values.subtract(operands[1].value, operands[2].value);
    if (std::ranges::all_of(values.terms(difference),
                            [this](const Term& term) { return has_factor(term.value, total); })) {
      return values.add(operands[2].value, values.multiply(difference, operands[0].value));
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
  const Value checked = values.substitute(
      values.part(narrow,
                  [&](Value term) {
                    return !values.has(
                        term, ~(leaf::argument | leaf::index(axis) |
                                (values.has(narrow, leaf::index(axis)) ? 0 : leaf::total(axis))));
                  }),
      total, index);
  widened_.insert(
      values.make({.kind = Kind::extension, .type = signed_word, .operands = {{checked}}}));
  return wide;
}

}  // namespace gridtune::ptx
