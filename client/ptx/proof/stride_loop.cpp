#include "client/ptx/proof/stride_loop.hpp"

#include <algorithm>

#include "client/ptx/proof/carried_memory.hpp"
#include "client/ptx/proof/dependence.hpp"
#include "client/ptx/proof/guard.hpp"
#include "client/ptx/proof/schedule.hpp"

namespace gridtune::ptx {
namespace {

/// The tests that end the loops come first, then those before them.
std::vector<LoopBound> possible_bounds(ClosedForms& closed) {
  std::vector<LoopBound> bounds;
  for (const Value Loop::* condition : {&Loop::continues, &Loop::entered}) {
    for (const std::uint32_t loop : closed.stride_loops()) {
      for (const Value test :
           closed.values.tests(closed(closed.execution.loops[loop].*condition))) {
        if (const auto bound = LoopBound::of(closed, test, loop);
            bound && std::ranges::count(bounds, bound->condition, &LoopBound::condition) == 0) {
          bounds.push_back(*bound);
        }
      }
    }
  }
  return bounds;
}

/// A thread's own memory may hold a table that is the same in all threads.
std::optional<Obstacle> find_local_state(ClosedForms& closed, Value has_items) {
  Values& values = closed.values;
  for (const Event& event : closed.execution.events) {
    if (event.is(Action::load) || event.is_library_scratch || !closed.execution.is_local(event)) {
      continue;
    }
    Terms inputs = event.operands;
    inputs.push_back({event.address});
    inputs.push_back({values.given(closed(event.condition), has_items)});
    inputs.push_back({closed.execution.loops[event.loop].counter});
    if (closed.stride_loop_around(event.loop) != 0 ||
        std::ranges::any_of(inputs, [&](const Term& input) {
          return values.depends(input.value, leaf::index(closed.axis) | leaf::total(closed.axis));
        })) {
      return Obstacle{"its local memory may carry a value from one pass of its loop to the next",
                      event.place};
    }
  }
  return std::nullopt;
}

}  // namespace

StrideLoops prove_stride_loops(const Execution& execution, unsigned axis) {
  ClosedForms closed{execution, axis};
  Items items{closed};
  std::vector<ItemEvent> events;
  for (const Event& event : execution.events) {
    if (!needs_guard(execution, event, axis)) {
      continue;
    }
    std::optional<ItemEvent> item = items.of(event);
    if (!item) {
      return {Obstacle{
          fmt::format(closed.stride_loop_around(event.loop) != 0
                          ? fmt::runtime("it has {} that depends on the thread, the total along {} "
                                         "or an earlier pass, and not only on its loop's index")
                          : fmt::runtime("it has {} outside a grid-stride loop that depends on the "
                                         "total number of threads along {}"),
                      noun_for(event), axis_letter(axis)),
          event.place}};
    }
    events.push_back(std::move(*item));
  }
  std::vector<const ItemEvent*> left;
  std::ranges::transform(events, std::back_inserter(left),
                         [](const ItemEvent& each) { return &each; });
  StrideLoops proved;
  Value has_items = zero;
  for (const LoopBound& bound : possible_bounds(closed)) {
    const std::vector<const ItemEvent*> guarded = guarded_by(closed, bound, left);
    if (!guarded.empty() && visits_each_item_once(items, closed, bound, guarded)) {
      std::erase_if(
          left, [&](const ItemEvent* each) { return std::ranges::binary_search(guarded, each); });
      proved.guards.push_back(bound.condition);
      has_items = closed.values.either(has_items, bound.condition);
    }
  }
  if (!left.empty()) {
    const Event& event = *left.front()->event;
    return {Obstacle{
        fmt::format("it has {} that is not done once for each item of a grid-stride loop along {}",
                    noun_for(event), axis_letter(axis)),
        event.place}};
  }
  proved.obstacle = find_local_state(closed, has_items);
  if (proved.obstacle) {
    return {proved.obstacle};
  }
  proved.obstacle = find_carried_memory(items, closed, events);
  proved.index_scale = closed.index_scale();
  return proved;
}

}  // namespace gridtune::ptx
