#include "client/ptx/proof/waiting.hpp"

#include <algorithm>
#include <map>
#include <set>

namespace gridtune::ptx {
namespace {

/// A compare-and-swap that expects what the last one found, and ends the loop once it succeeds,
/// repeats only when another thread has got further. That is how atomics on other types are built.
bool only_retries(Values& values, const Loop& loop, const Event& event) {
  if (event.opcode.mode != "cas" || event.operands.empty() || event.results.empty()) {
    return false;
  }
  const Value expected = event.operands[0].value;
  const Value found = event.results[0].value;
  return std::ranges::count(loop.carried, expected) != 0 && values[expected][1] == found &&
         values.both(loop.continues, values.equal(found, expected, event.opcode.type.bits)) == zero;
}

std::optional<Obstacle> waiting_in(const Execution& execution, std::uint32_t number) {
  Values& values = *execution.values;
  const Loop& loop = execution.loops[number];
  Values::Seen reached;
  const auto is_in_loop = [&](Value value) { return values[value].loop >= number; };
  values.walk(loop.continues, reached, is_in_loop);
  const bool has_progress =
      std::ranges::any_of(loop.carried, [&](Value each) { return reached.contains(each); });
  const std::span events =
      std::span{execution.events}.subspan(loop.first_event, loop.end_event - loop.first_event);
  // A store may make the compiler read a bound again in each pass. Without one, only a wait does.
  const bool writes = std::ranges::any_of(
      events, [](const Event& each) { return each.is(Action::store) || each.is(Action::atomic); });
  const auto is_reached = [&](const Event& event) {
    return std::ranges::any_of(event.results,
                               [&](const Term& each) { return reached.contains(each.value); });
  };
  // A result may also reach the loop's test by way of memory.
  std::set<Value> read_back;
  for (const Event& event : events) {
    if (event.is(Action::load) && is_reached(event)) {
      read_back.insert(execution.is_local(event) ? one : execution.base_of(event.address));
    }
  }
  Values::Seen stored;
  for (const Event& event : read_back.empty() ? events.first(0) : events) {
    if (!event.is(Action::store)) {
      continue;
    }
    std::ranges::for_each(event.operands,
                          [&](const Term& each) { values.walk(each.value, stored, is_in_loop); });
    if (read_back.contains(execution.is_local(event) ? one : execution.base_of(event.address))) {
      values.walk(event.condition, stored, is_in_loop);
    }
  }
  for (const Event& event : events) {
    if (event.is(Action::atomic) && !event.results.empty() &&
        stored.contains(event.results[0].value)) {
      reached.insert(event.results[0].value);
    }
    if (!is_reached(event)) {
      continue;
    }
    const bool polls =
        event.is(Action::load) && !event.opcode.is_read_only &&
        event.opcode.space != Space::constant && !execution.is_local(event) &&
        values[event.address].loop < number &&
        !(writes && has_progress && event.name.find(".cg") == std::string_view::npos);
    if (polls || (event.is(Action::atomic) && !only_retries(values, loop, event))) {
      return Obstacle{"one of its loops may wait for another thread to write memory", event.place};
    }
  }
  return std::nullopt;
}

constexpr std::uint32_t any_index = leaf::index(0) | leaf::index(1) | leaf::index(2);

/// Whether it has the form `i - i % k`, as compilers write a quotient that is multiplied again.
bool rounds_down(Values& values, Value value) {
  return std::ranges::any_of(values.terms(value), [&](const Term& term) {
    const Kind kind = values[term.value].kind;
    if ((kind != Kind::mask && kind != Kind::remainder) || !values.has(term.value, any_index)) {
      return false;
    }
    const Value multiple = values.subtract(values[term.value][0], term.value);
    const Value rest =
        values.add(value, values.multiply(values.number(term.coefficient), multiple));
    return !values.has(rest, any_index | leaf::loop | leaf::opaque);
  });
}

/// Whether an index reaches the address, and only by way of quotients.
bool is_shared_by_neighbours(Values& values, Value address) {
  bool has_quotient = false;
  bool has_other_use = false;
  Values::Seen seen;
  values.walk(address, seen, [&](Value value) {
    const Kind kind = values[value].kind;
    if (!values.has(value, any_index | leaf::loop | leaf::opaque) || kind == Kind::symbol) {
      return false;
    }
    const bool divides =
        ((kind == Kind::quotient || kind == Kind::shift) && values.has(value, any_index)) ||
        rounds_down(values, value);
    const bool passes_on =
        !divides && (kind == Kind::sum || kind == Kind::product || kind == Kind::extension);
    has_quotient = has_quotient || divides;
    has_other_use = has_other_use || (!divides && !passes_on);
    return passes_on;
  });
  return has_quotient && !has_other_use;
}

/// The condition with every test left open that does not tell threads apart by their index.
Value by_index(Values& values, Value condition, Values::Memo& known) {
  const Node& node = values[condition];
  if (node.kind != Kind::decision) {
    return condition;
  }
  if (!known.contains(condition)) {
    const Value taken = by_index(values, node[1], known);
    const Value not_taken = by_index(values, node[2], known);
    known[condition] = values.has(node[0], any_index) && !values.has(node[0], leaf::opaque)
                           ? values.decide(values.test(node[0]), taken, not_taken)
                           : values.either(taken, not_taken);
  }
  return known.at(condition);
}

}  // namespace

std::optional<Obstacle> find_meeting(const Execution& execution) {
  Values& values = *execution.values;
  std::map<Value, const Event*> writers;
  for (const Event& event : execution.events) {
    if (event.is(Action::store) && !execution.is_local(event) &&
        is_shared_by_neighbours(values, event.address)) {
      writers.try_emplace(event.address, &event);
    }
  }
  Values::Memo known;
  for (const Event& event : execution.events) {
    if (const auto writer = writers.find(event.address);
        writer != writers.end() && by_index(values, event.condition, known) !=
                                       by_index(values, writer->second->condition, known)) {
      return Obstacle{"several threads use one element, and nothing orders them but their warp",
                      event.place};
    }
  }
  return std::nullopt;
}

std::optional<Obstacle> find_waiting(const Execution& execution) {
  for (const Event& event : execution.events) {
    if (event.opcode.is_volatile && !execution.is_local(event) &&
        !execution.is_first_guess(event)) {
      return Obstacle{
          fmt::format("it has {}, which reads what other threads may be writing", event.name),
          event.place};
    }
  }
  for (std::uint32_t number = 1; number < execution.loops.size(); ++number) {
    if (auto obstacle = waiting_in(execution, number)) {
      return obstacle;
    }
  }
  return std::nullopt;
}

}  // namespace gridtune::ptx
