// The tests that steer the loops are decided for 0, 1, 2... items. They may compare counts only
// with small constants, and take them only modulo small constants. So they repeat with the
// factor of unrolling, and a few periods stand for any number of items.
#include "client/ptx/proof/schedule.hpp"

#include <algorithm>

namespace gridtune::ptx {
namespace {

/// No compiler unrolls a loop of unknown length further.
constexpr std::int64_t largest_period = 32;
constexpr std::int64_t periods_to_check = 4;

class Schedule {
 public:
  Schedule(Items& items, ClosedForms& closed, const LoopBound& bound,
           std::span<const ItemEvent* const> events)
      : closed_(closed), values_(closed.values), bound_(bound), events_(events) {
    // An item's own bound steers the loop too, though it depends on the item alone.
    for (const ItemEvent* event : events) {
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
    const std::int64_t longest = period();
    for (std::int64_t count = 1;
         longest <= largest_period && count <= periods_to_check * (longest + 1); ++count) {
      if (!holds_for(count)) {
        return false;
      }
    }
    return longest <= largest_period;
  }

 private:
  struct Tests {
    Values::Memo of_item;
    std::vector<Value> steering;
  };

  [[nodiscard]] static std::int64_t size_of(std::int64_t number) {
    return std::abs(std::clamp(number, -largest_period - 1, largest_period + 1));
  }

  /// The largest constant that a count meets, times all that counts are divided by.
  std::int64_t period() {
    std::int64_t largest = 1;
    std::int64_t divisors = 1;
    Values::Seen seen{bound_.left, bound_.right};
    const auto enter = [&](Value value) {
      const Node& node = values_[value];
      const bool is_moving =
          values_.has(value, leaf::index(closed_.axis) | leaf::total(closed_.axis) | leaf::loop);
      if (node.kind == Kind::counter || node.kind == Kind::result ||
          !(is_moving || values_.constant(value))) {
        return false;
      }
      const std::int64_t operand = node.operands.size() == 2 && node.kind != Kind::sum
                                       ? values_.constant(node[1]).value_or(0)
                                       : 0;
      if (operand != 0 && (node.kind == Kind::quotient || node.kind == Kind::shift)) {
        const std::int64_t size = size_of(operand);
        divisors = size_of(divisors * (node.kind == Kind::shift ? std::int64_t{1} << size : size));
      }
      const bool has_index = values_.coefficient(value, closed_.index) != 0;
      for (const auto& [term, coefficient] : node.kind == Kind::sum ? node.operands : Terms{}) {
        if (std::ranges::count(values_.factors(term), closed_.total, &Term::value) != 0) {
          largest = std::max(largest, size_of(coefficient / bound_.scale));
        } else if (!has_index || (term != closed_.index &&
                                  values_.has(term, leaf::total(closed_.axis) | leaf::loop))) {
          largest = std::max(largest, size_of(coefficient));
        }
      }
      // Compilers clear the sign bit of a count along with its low bits.
      if (node.kind == Kind::mask && operand > 0 && (operand | (operand - 1)) == INT32_MAX) {
        seen.insert(node[1]);
        largest = std::max(largest, size_of(operand & -operand));
      }
      return node.kind != Kind::carried;
    };
    for (std::size_t i = 0; i < events_.size(); ++i) {
      values_.walk(events_[i]->pass, seen, enter);
      for (const Value test : tests_[i].steering) {
        values_.walk(test, seen, enter);
      }
      if (const std::uint32_t loop = closed_.stride_loop_around(events_[i]->event->loop)) {
        values_.walk(closed_(closed_.execution.loops[loop].continues), seen, enter);
      }
    }
    return largest * divisors;
  }

  bool holds_for(std::int64_t count) {
    PassCount known{closed_, bound_, count};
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
    expected_ = count == 1 ? done_.front() : expected_;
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
      Values::Memo tests = tests_[i].of_item;
      bool is_settled = true;
      for (const Value test : tests_[i].steering) {
        const Value outcome = tests[test] = values_.test(known(test));
        is_settled = is_settled && outcome <= one;
      }
      const Value condition = values_.rewrite(event.condition, leaf::all, tests,
                                              std::bind_front(&Values::rebuild, &values_));
      if (condition == zero) {
        continue;
      }
      const std::int64_t pass = values_.constant(known(event.pass)).value_or(-1);
      if (pass < 0 || std::cmp_greater_equal(pass, done_.size()) || !(is_settled || is_load)) {
        return false;
      }
      if (!is_load) {
        done_[static_cast<std::size_t>(pass)].emplace_back(event.action, condition);
      }
    }
    return true;
  }

  using Effects = std::vector<std::pair<Value, Value>>;  // each action with its condition

  ClosedForms& closed_;
  Values& values_;
  const LoopBound& bound_;
  std::span<const ItemEvent* const> events_;
  std::vector<Tests> tests_;   // of each event
  std::vector<Effects> done_;  // to each item
  Effects expected_;
};

}  // namespace

std::vector<const ItemEvent*> guarded_by(ClosedForms& closed, const LoopBound& bound,
                                         std::span<const ItemEvent* const> events) {
  PassCount known{closed, bound, 0};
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
