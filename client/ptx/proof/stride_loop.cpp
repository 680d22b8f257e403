#include "client/ptx/proof/stride_loop.hpp"

#include <algorithm>

#include "client/ptx/proof/carried_memory.hpp"
#include "client/ptx/proof/dependence.hpp"
#include "client/ptx/proof/guard.hpp"
#include "client/ptx/proof/local_state.hpp"
#include "client/ptx/proof/schedule.hpp"

namespace gridtune::ptx {
namespace {

/// The tests that end the loops come first, then those before them.
std::vector<LoopBound> possible_bounds(ClosedForms& closed) {
  std::vector<LoopBound> bounds;
  for (const Value Loop::* condition : {&Loop::continues, &Loop::entered}) {
    for (const std::uint32_t loop : closed.stride_loops()) {
      // The test may lie within a count of passes.
      Values::Seen seen;
      closed.values.walk(closed(closed.execution.loops[loop].*condition), seen, [&](Value each) {
        if (const auto bound = LoopBound::of(closed, each, loop);
            bound && std::ranges::count(bounds, bound->condition, &LoopBound::condition) == 0) {
          bounds.push_back(*bound);
        }
        return closed.values.has(each, leaf::index(closed.axis));
      });
    }
  }
  return bounds;
}

/// A loop that has no event is not checked with the items, and might not end in a thread that
/// another grid adds.
std::optional<Obstacle> find_unchecked_loop(ClosedForms& closed, const Variation& variation,
                                            std::span<const ItemEvent> events,
                                            std::span<const Value> guards) {
  std::set<std::uint32_t> checked;
  for (const ItemEvent& item : events) {
    checked.insert(closed.stride_loop_around(item.event->loop));
  }
  for (std::uint32_t number = 1; number < closed.execution.loops.size(); ++number) {
    const Loop& loop = closed.execution.loops[number];
    const std::uint32_t around = closed.stride_loop_around(number);
    const Value continues = closed(loop.continues);
    const std::vector<Value> tests = closed.values.tests(continues);
    const auto bound = around == number && tests.size() == 1
                           ? LoopBound::of(closed, tests.front(), number)
                           : std::nullopt;
    const bool ends_at_a_bound =
        bound && std::ranges::count(guards, bound->condition) != 0 &&
        (continues == closed.values.test(tests.front())) ==
            (bound->condition == closed.values.less(bound->left, bound->right, bound->type));
    if ((around == 0 || !checked.contains(around)) && !ends_at_a_bound &&
        variation.may_not_end(loop)) {
      return Obstacle{
          "it has a loop that depends on the thread, and not on an item of a grid-stride loop",
          loop.place};
    }
  }
  return std::nullopt;
}

Obstacle not_of_an_item(const ClosedForms& closed, const Event& event) {
  return {closed.stride_loop_around(event.loop) != 0
              ? fmt::format("it has {} that depends on the thread, the total along {} or an "
                            "earlier pass, and not only on its loop's index",
                            noun_for(event), axis_letter(closed.axis))
              : fmt::format("it has {} outside a grid-stride loop that depends on the total number "
                            "of threads along {}",
                            noun_for(event), axis_letter(closed.axis)),
          event.place};
}

}  // namespace

StrideLoops prove_stride_loops(const Execution& execution, unsigned axis) {
  ClosedForms closed{execution, axis};
  Items items{closed};
  const Variation variation{execution, axis};
  std::vector<ItemEvent> events;
  for (const Event* event : events_to_guard(execution, variation, Purpose::any_grid)) {
    std::optional<ItemEvent> item = items.of(*event);
    if (!item) {
      return {not_of_an_item(closed, *event)};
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
      for (const ItemEvent* each : guarded) {
        events[each - events.data()].limit =
            bound.scale == 1
                ? closed.values.narrow(closed.values.add(bound.slack, closed.index), 32)
                : closed.values.named(Kind::operation, "limit", {{bound.slack}});
      }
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
  proved.obstacle = find_local_state(closed, variation, has_items);
  proved.obstacle = proved.obstacle ? proved.obstacle
                                    : find_unchecked_loop(closed, variation, events, proved.guards);
  if (proved.obstacle) {
    return {proved.obstacle};
  }
  proved.obstacle = find_carried_memory(items, closed, events);
  proved.widened_indices.assign(closed.widened_indices().begin(), closed.widened_indices().end());
  return proved;
}

}  // namespace gridtune::ptx
