#include "client/ptx/proof/waiting.hpp"

#include <algorithm>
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

}  // namespace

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
