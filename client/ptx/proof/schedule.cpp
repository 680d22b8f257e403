// The tests that steer the loops are decided for 1, 2, 3... items. They repeat with the factor of
// unrolling, so a few periods stand for any number of items.
#include "client/ptx/proof/schedule.hpp"

#include <algorithm>
#include <set>

#include "client/ptx/proof/period.hpp"

namespace gridtune::ptx {
namespace {

class Schedule {
 public:
  Schedule(Items& items, ClosedForms& closed, const LoopBound& bound,
           std::span<const ItemEvent* const> events)
      : items_(items), closed_(closed), values_(closed.values), bound_(bound), events_(events) {
    // An item's own bound steers the loop too, though it depends on the item alone.
    for (const ItemEvent* event : events) {
      if (event->event->is(Action::store)) {
        stored_.insert(event->address);
      }
      Tests& tests = tests_.emplace_back(Tests{event->item_tests, event->other_tests});
      const Value own_bound = items.for_item(bound.condition, zero);
      for (const auto& [test, form] : event->item_tests) {
        if (form == own_bound || form == values_.negate(own_bound)) {
          tests.of_item.erase(test);
          tests.steering.push_back(test);
        }
      }
    }
  }

  bool holds() {
    const std::optional<std::int64_t> most = items_to_check();
    for (std::int64_t count = 1; count <= most.value_or(0); ++count) {
      if (!holds_for(count, Slack::any) && !(holds_for(count, Slack::whole_strides) &&
                                             holds_for(count, Slack::partial_last_stride))) {
        return false;
      }
    }
    return most.has_value();
  }

 private:
  struct Tests {
    Values::Memo of_item;
    std::vector<Value> steering;
  };

  std::optional<std::int64_t> items_to_check() {
    Period found{closed_, bound_.scale};
    for (std::size_t i = 0; i < events_.size(); ++i) {
      found.add(events_[i]->pass);
      std::ranges::for_each(items_.resets(events_[i]->pass),
                            [&found](Value reset) { found.add(reset); });
      std::ranges::for_each(tests_[i].steering, [&found](Value test) { found.add(test); });
      if (const std::uint32_t loop = closed_.stride_loop_around(events_[i]->event->loop)) {
        found.add(closed_(closed_.execution.loops[loop].continues));
      }
    }
    return found.items_to_check();
  }

  bool holds_for(std::int64_t count, Slack slack) {
    PassCount known{closed_, bound_, count, slack};
    done_.assign(static_cast<std::size_t>(count), {});
    std::size_t next = 0;
    const auto end_before = [&](std::size_t event) {
      while (next < events_.size() &&
             events_[next]->event < closed_.execution.events.data() + event) {
        ++next;
      }
      return next;
    };
    for (const std::uint32_t number : closed_.stride_loops()) {
      const Loop& loop = closed_.execution.loops[number];
      const std::size_t start = next;
      const std::size_t first = end_before(loop.first_event);
      const std::size_t end = end_before(loop.end_event);
      if (!run(known, start, first) || (first != end && !run_loop(known, loop, first, end))) {
        return false;
      }
    }
    if (!run(known, next, events_.size())) {
      return false;
    }
    expected_ = count == 1 && slack != Slack::partial_last_stride ? done_.front() : expected_;
    return std::ranges::all_of(done_, [this](const auto& each) { return each == expected_; });
  }

  bool run_loop(PassCount& known, const Loop& loop, std::size_t first, std::size_t end) {
    known.set_counter(loop.counter, 0);
    if (known(closed_(loop.entered)) == zero) {
      return true;
    }
    for (std::size_t pass = 0; pass <= done_.size(); ++pass) {
      known.set_counter(loop.counter, static_cast<std::int64_t>(pass));
      const Value continues = known(closed_(loop.continues));
      if (continues > one || !run(known, first, end)) {
        return false;
      }
      if (continues == zero) {
        return true;
      }
    }
    return false;
  }

  /// Notes what these events do to which item.
  bool run(PassCount& known, std::size_t first, std::size_t end) {
    for (std::size_t i = first; i < end; ++i) {
      const ItemEvent& event = *events_[i];
      const bool is_load = event.event->is(Action::load);
      Values::Memo steering;
      bool is_settled = true;
      for (const Value test : tests_[i].steering) {
        const Value outcome = steering[test] = values_.test(known(test));
        is_settled = is_settled && outcome <= one;
      }
      const auto condition_with = [&](Values::Memo tests) {
        tests.insert(steering.begin(), steering.end());
        return values_.rewrite(event.condition, leaf::all, tests,
                               std::bind_front(&Values::rebuild, &values_));
      };
      // The tests of the item mean nothing once its iterator is exhausted.
      if (std::ranges::any_of(items_.resets(event.pass),
                              [&known](Value reset) { return known(reset) != zero; }) &&
          condition_with({}) != zero) {
        return false;
      }
      const Value condition = condition_with(tests_[i].of_item);
      if (condition == zero) {
        continue;
      }
      const std::int64_t pass = values_.constant(known(event.pass)).value_or(-1);
      if (pass < 0 || std::cmp_greater_equal(pass, done_.size()) || !(is_settled || is_load)) {
        return false;
      }
      // A load from where the item is stored must also keep its place among the stores.
      if (!is_load || stored_.contains(event.address)) {
        done_[static_cast<std::size_t>(pass)].emplace_back(event.action, condition);
      }
    }
    return true;
  }

  using Effects = std::vector<std::pair<Value, Value>>;  // each action with its condition

  Items& items_;
  ClosedForms& closed_;
  Values& values_;
  const LoopBound& bound_;
  std::span<const ItemEvent* const> events_;
  std::vector<Tests> tests_;   // of each event
  std::vector<Effects> done_;  // to each item
  Effects expected_;
  std::set<Value> stored_;  // addresses
};

}  // namespace

std::vector<const ItemEvent*> guarded_by(ClosedForms& closed, const LoopBound& bound,
                                         std::span<const ItemEvent* const> events) {
  PassCount known{closed, bound, 0, Slack::any};
  for (const std::uint32_t loop : closed.stride_loops()) {
    known.set_counter(closed.execution.loops[loop].counter, 0);
  }
  std::vector<const ItemEvent*> guarded;
  std::ranges::copy_if(events, std::back_inserter(guarded), [&](const ItemEvent* each) {
    // A loop that tests its bound at the top is entered even so, and must end at once.
    const std::uint32_t around = closed.stride_loop_around(each->event->loop);
    const Loop& loop = closed.execution.loops[around];
    return known(each->condition) == zero && (around == 0 || known(closed(loop.entered)) == zero ||
                                              known(closed(loop.continues)) == zero);
  });
  return guarded;
}

bool visits_each_item_once(Items& items, ClosedForms& closed, const LoopBound& bound,
                           std::span<const ItemEvent* const> events) {
  return Schedule{items, closed, bound, events}.holds();
}

}  // namespace gridtune::ptx
