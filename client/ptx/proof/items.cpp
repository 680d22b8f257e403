#include "client/ptx/proof/items.hpp"

#include <algorithm>
#include <ranges>

namespace gridtune::ptx {

Value Items::for_item(Value value, Value pass) {
  Pass& state = passes_[pass];
  if (state.memo.empty()) {
    // A pass may hold conditions on the index itself. They are frozen, so that they cancel.
    for (const Term& term : values_.terms(pass)) {
      for (const Term& factor : values_.factors(term.value)) {
        if (values_[factor.value].kind == Kind::decision) {
          state.memo[factor.value] = frozen(factor.value);
        }
      }
    }
    const Value passes =
        values_.rewrite(pass, leaf::all, state.memo, std::bind_front(&Values::rebuild, &values_));
    state.memo[closed_.index] =
        values_.subtract(closed_.index, values_.multiply(closed_.total, passes));
  }
  const auto note_resets = [&](Value sum) {
    if (const Value resets = values_.part(sum, std::bind_front(&ClosedForms::has_reset, &closed_));
        resets != zero) {
      state.resets.insert(resets);
    }
  };
  note_resets(value);
  return values_.rewrite(value, leaf::all, state.memo, [&](Value each, const Terms& operands) {
    const Node& node = values_[each];
    if (closed_.has_reset(each)) {
      return zero;
    }
    for (const Term& operand :
         node.kind == Kind::sum || node.kind == Kind::carried || node.kind == Kind::counter
             ? Terms{}
             : node.operands) {
      note_resets(operand.value);
    }
    if (node.kind != Kind::result) {
      return values_.rebuild(each, operands);
    }
    // `of` enters the result of an atomic in its own pass. Any other belongs to another item.
    const std::string_view name = values_.name(each);
    return name.starts_with("atom") ? frozen(each) : renumbered(state, name, operands);
  });
}

/// Results are numbered afresh in each pass, from the top, where no other result's number is.
Value Items::renumbered(Pass& state, std::string_view name, const Terms& operands) {
  const std::uint32_t repeats = state.repeats[values_.named(Kind::operation, name, operands)]++;
  return values_.named(Kind::result, name, operands, none - repeats);
}

/// A stand-in that is not rewritten, and that is no function of the item.
Value Items::frozen(Value value) {
  return values_.named(Kind::operation, "frozen", {{value}, {closed_.total}});
}

/// The first sum with the index in it shows the pass: as many totals come with each index.
std::optional<Value> Items::pass_in(Value root) {
  std::optional<Value> pass;
  Values::Seen seen;
  for (std::vector<Value> open{root}; !open.empty() && !pass;) {
    const Value start = closed_(open.back());
    open.pop_back();
    values_.walk(start, seen, [&](Value value) {
      if (values_[value].kind == Kind::carried) {
        open.push_back(values_[value][0]);
      }
      if (pass || !values_.has(value, leaf::index(closed_.axis) | leaf::loop) ||
          values_[value].kind == Kind::carried || values_[value].kind == Kind::counter) {
        return false;
      }
      const Terms terms = values_.terms(value);
      const auto first = std::ranges::find_if(terms, [&](const Term& term) {
        return std::ranges::count(values_.factors(term.value), closed_.index, &Term::value) == 1;
      });
      if (first == terms.end()) {
        return true;
      }
      const Terms stride =
          values_.factors(values_.substitute(first->value, closed_.index, closed_.total));
      Terms passes;
      for (const auto& [term, coefficient] : terms) {
        Terms counts;
        std::ranges::set_difference(values_.factors(term), stride, std::back_inserter(counts), {},
                                    &Term::value, &Term::value);
        if (counts.size() + stride.size() == values_.factors(term).size() &&
            coefficient != INT64_MIN && std::ranges::all_of(counts, [&](const Term& each) {
              return values_[each.value].kind == Kind::counter ||
                     values_[each.value].kind == Kind::decision;
            })) {
          Value count = one;
          for (const Term& each : counts) {
            count = values_.multiply(count, each.value);
          }
          passes.push_back({count, coefficient / first->coefficient});
        }
      }
      pass = values_.sum(std::move(passes));
      return false;
    });
  }
  return pass;
}

bool Items::is_of_item_alone(Value value, Value pass, Values::Seen& checked) {
  const std::uint32_t total = leaf::total(closed_.axis);
  bool is_pure = true;
  for (std::vector<Value> open{value}; is_pure && !open.empty();) {
    const Value start = open.back();
    open.pop_back();
    values_.walk(start, checked, [&](Value each) {
      const Node& node = values_[each];
      is_pure = is_pure && !values_.has(each, total);
      if (!is_pure || (node.kind != Kind::carried && node.kind != Kind::counter)) {
        return is_pure && values_.has(each, leaf::loop);
      }
      const std::uint32_t around = closed_.stride_loop_around(node.loop);
      if (around == 0) {
        is_pure = !values_.depends(each, total | leaf::index(closed_.axis));
      } else if (around == node.loop) {
        is_pure = false;
      } else {
        // A loop within the pass may carry whatever follows from the item.
        for (const Term& operand : node.operands) {
          open.push_back(for_item(closed_(operand.value), pass));
        }
      }
      return false;
    });
  }
  return is_pure;
}

std::optional<ItemEvent> Items::of(const Event& event) {
  const Execution& execution = closed_.execution;
  const std::uint32_t stride_loop = closed_.stride_loop_around(event.loop);
  ItemEvent item{.event = &event, .condition = closed_(event.condition)};
  const std::vector<Value> tests = values_.tests(item.condition);
  Terms inputs = event.operands;
  inputs.insert(inputs.begin(), {event.address});
  for (std::uint32_t loop = event.loop; loop != 0; loop = execution.loops[loop].parent) {
    inputs.insert(inputs.end(), loop != stride_loop ? 1 : 0, {execution.loops[loop].counter});
  }
  std::optional<Value> pass;
  for (const Term& input : inputs) {
    pass = pass ? pass : pass_in(input.value);
  }
  // The tests before the loop know nothing of its passes.
  for (const Value test : tests | std::views::reverse) {
    pass = pass || values_[test].loop < stride_loop ? pass : pass_in(test);
  }
  item.pass = pass.value_or(stride_loop != 0 ? execution.loops[stride_loop].counter : zero);

  for (Term& input : inputs) {
    input.value = for_item(closed_(input.value), item.pass);
  }
  for (const Term& result : event.is(Action::atomic) ? event.results : Terms{}) {
    Pass& state = passes_[item.pass];
    state.memo[closed_(result.value)] = renumbered(state, event.name, inputs);
  }
  item.address = inputs[0].value;
  item.action = values_.named(Kind::operation, event.name, std::move(inputs));
  if (!is_of_item_alone(item.action, item.pass, passes_[item.pass].checked)) {
    return std::nullopt;
  }
  for (const Value test : tests) {
    Values::Seen checked;
    if (const Value form = for_item(test, item.pass); is_of_item_alone(form, item.pass, checked)) {
      item.item_tests[test] = values_.test(form);
    } else {
      item.other_tests.push_back(test);
    }
  }
  return item;
}

}  // namespace gridtune::ptx
