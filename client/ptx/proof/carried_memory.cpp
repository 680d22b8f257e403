#include "client/ptx/proof/carried_memory.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "client/ptx/proof/placement.hpp"

namespace gridtune::ptx {
namespace {

/// Each doubles the addresses to look at.
constexpr int most_choices = 3;

/// An access, as a multiple of the item, a part that all items share, and a number.
struct Access {
  Value array = zero;     ///< `zero` if it is not known, and `one` if its pointer was loaded
  Value per_item = zero;  ///< `zero` if the address is not of this form
  Value shared = zero;
  std::int64_t offset = 0;
  std::uint32_t bytes = 0;
  bool is_in_row = false;  ///< a loop within the pass, or another axis, moves it too
  Value limit = zero;      ///< as in `ItemEvent`
  Action action = Action::load;
  std::string_view mode;  ///< of an atomic
  Value condition = one;  ///< on the arguments, without which it does not happen
  bool is_read_only = false;
  Placement placement = Placement::computed;
  Value pointer = zero;      ///< as `array`, but for a loaded pointer, the place that holds it
  Value flag = zero;         ///< what it stores, if every item stores the same
  bool is_repeated = false;  ///< it gives many items one place
  bool is_ordered = false;   ///< it writes, and a thread's own order of such writes shows

  auto operator<=>(const Access&) const = default;
};

class Accesses {
 public:
  Accesses(Items& items, ClosedForms& closed)
      : items_(items), closed_(closed), values_(closed.values), index_(leaf::index(closed.axis)) {}

  /// `item` is null if the event does not depend on the index.
  Access of(const Event& event, const ItemEvent* item) {
    Access access{.array = array_at(event.address),
                  .bytes = event.bytes,
                  .action = event.opcode.action,
                  .is_read_only = event.opcode.is_read_only};
    if (item == nullptr) {
      return access;
    }
    const Value unpeeled = first_in_row(*item, Peeling::undone);
    const std::int64_t step = values_.coefficient(unpeeled, closed_.index);
    const auto moved = step != 0 ? moved_by_inner_loops(*item, step) : 0;
    const bool fills_row = event.bytes < step && moved > 0 && moved == stored_in_its_loop(event);
    const Value address = fills_row ? unpeeled : first_in_row(*item, Peeling::kept);
    const Value per_item =
        values_.part(address, [this](Value term) { return values_.has(term, index_); });
    const bool keeps_to_item =
        step == 0 || fills_row || (moved && magnitude(*moved) < magnitude(step));
    access.per_item = is_linear(per_item) && keeps_to_item ? per_item : zero;
    const std::uint32_t moving = ~(leaf::argument | leaf::opaque | leaf::lane);
    access.shared = values_.part(
        address, [&](Value term) { return term != one && !values_.has(term, moving); });
    access.offset = values_.coefficient(address, one);
    // The copies in an unrolled loop, after those that were peeled off, stand for its first store.
    if (fills_row && access.offset > 0 && access.offset < 2 * *moved) {
      access.offset = 0;
    }
    access.is_in_row = values_.has(item->address, moving & ~index_);
    access.limit = item->limit;
    if (!event.is(Action::load)) {
      access.placement = placement_of(closed_, address);
      access.pointer = pointer_at(item->address);
      access.flag = flag_of(event);
      access.condition = condition_on_arguments(event);
      access.is_ordered = event.is(Action::store) || is_ordered_atomic(event, access.placement);
      access.is_repeated = repeats(closed_, address, per_item);
      access.mode = event.opcode.mode;
    }
    return access;
  }

  /// Those that an address such as `i < n ? x + i : y + i` may be in, each as in `Access`.
  std::set<Value> arrays_chosen_by(Value address, int choices_left = most_choices) {
    const Value array = array_at(address);
    for (const auto& [term, coefficient] : values_.terms(address)) {
      if (const Node& node = values_[term];
          array == zero && choices_left > 0 && coefficient == 1 && node.kind == Kind::selection) {
        const Value rest = values_.subtract(address, term);
        std::set<Value> arrays = arrays_chosen_by(values_.add(rest, node[1]), choices_left - 1);
        arrays.merge(arrays_chosen_by(values_.add(rest, node[2]), choices_left - 1));
        return arrays;
      }
    }
    return {array};
  }

  bool may_both_happen(const Access& a, const Access& b) {
    return values_.both(a.condition, b.condition) != zero;
  }

  /// Whether two accesses to one array can meet only within one item.
  bool are_apart(const Access& a, const Access& b) {
    if (a.per_item == zero || a.per_item != b.per_item) {
      return false;
    }
    const std::int64_t step = values_.coefficient(a.per_item, closed_.index);
    const Access& first = a.offset <= b.offset ? a : b;
    const Access& last = a.offset <= b.offset ? b : a;
    const std::uint64_t distance =
        static_cast<std::uint64_t>(last.offset) - static_cast<std::uint64_t>(first.offset);
    // Where the arguments give the length of a row, loops within the pass are taken to keep to it.
    if (step == 0) {
      return a.shared == b.shared && (distance == 0 || (a.is_in_row && b.is_in_row));
    }
    const auto rest = values_.constant(
        beyond_whole_arrays(values_.add(values_.subtract(last.shared, first.shared),
                                        values_.number(static_cast<std::int64_t>(distance))),
                            step, a.limit == b.limit ? a.limit : zero));
    return rest && magnitude(*rest) + (*rest > 0 ? last.bytes : first.bytes) <= magnitude(step) &&
           std::max(a.bytes, b.bytes) <= magnitude(step);
  }

  /// Whether all items' places of `a` lie before those of `b`, as those of a loop for vectors lie
  /// before those of a loop for the rest.
  bool ends_before(const Access& a, const Access& b) {
    const auto step_of = [this](const Access& access) {
      const std::int64_t step = values_.coefficient(access.per_item, closed_.index);
      const bool is_plain = access.placement == Placement::fixed ||
                            (step >= access.bytes && values_.terms(access.per_item).size() == 1);
      return is_plain && !access.is_in_row ? std::optional{step} : std::nullopt;
    };
    const auto step = step_of(a);
    if (!step || !step_of(b)) {
      return false;
    }
    const Value length =
        step == 0 ? values_.number(a.bytes) : values_.multiply(a.limit, values_.number(*step));
    const Value distance = values_.subtract(values_.add(b.shared, values_.number(b.offset)),
                                            values_.add(a.shared, length));
    const auto gap = values_.constant(without_shifts(values_.narrow(distance, 32)));
    return gap && *gap >= a.offset;
  }

 private:
  enum class Peeling : bool { kept, undone };

  /// Writes (n >> 2) * 4 as n - (n & 3), which is how a mask that rounds down is kept.
  Value without_shifts(Value sum) {
    for (const auto& [term, coefficient] : values_.terms(sum)) {
      const Node& node = values_[term];
      const auto by = node.kind == Kind::shift ? values_.constant(node[1]) : std::nullopt;
      if (by > 0 && by < 31 && coefficient % (1 << *by) == 0) {
        const Value low_bits = values_.mask(node[0], values_.number((1 << *by) - 1), 32);
        const Value rounded = values_.multiply(values_.subtract(node[0], low_bits),
                                               values_.number(coefficient >> *by));
        sum = values_.add(values_.subtract(sum, values_.sum({{term, coefficient}})), rounded, 32);
      }
    }
    return sum;
  }

  /// Whether any event or loop depends on a value.
  bool is_used(Value value) {
    if (used_.empty()) {
      const auto use = [this](Value root) {
        values_.walk(root, used_, [](Value) { return true; });
      };
      for (const Event& event : closed_.execution.events) {
        use(event.condition);
        use(event.address);
        std::ranges::for_each(event.operands, use, &Term::value);
      }
      std::ranges::for_each(closed_.execution.loops, use, &Loop::continues);
    }
    return used_.contains(value);
  }

  /// One thread's exchanges and tickets on a place of its own have a fixed order. On one counter
  /// for all, or on one that the data picks, their order is arbitrary already.
  bool is_ordered_atomic(const Event& event, Placement placement) {
    const std::string_view mode = event.opcode.mode;
    if (placement == Placement::fixed) {
      return mode == "exch" && !writes_one_value(event);
    }
    return placement != Placement::loaded &&
           (mode == "exch" || mode == "cas" ||
            std::ranges::any_of(event.results,
                                [this](const Term& each) { return is_used(each.value); }));
  }

  [[nodiscard]] bool writes_one_value(const Event& event) const {
    return std::ranges::none_of(event.operands, [this](const Term& each) {
      return values_.has(each.value, ~leaf::argument);
    });
  }

  Value condition_on_arguments(const Event& event) {
    Value condition = one;
    for (const Value each : values_.tests(event.condition)) {
      if (values_.has(each, ~leaf::argument)) {
        continue;
      }
      for (const Value side : {values_.test(each), values_.negate(values_.test(each))}) {
        if (values_.implies(event.condition, side)) {
          condition = values_.both(condition, side);
        }
      }
    }
    return condition;
  }

  Value flag_of(const Event& event) {
    return event.is(Action::store) && writes_one_value(event)
               ? values_.named(Kind::operation, event.name, event.operands)
               : zero;
  }

  Value pointer_at(Value address) {
    const Value base = closed_.execution.base_of(address);
    return values_[base].kind == Kind::result
               ? values_.named(Kind::operation, "pointer", values_[base].operands,
                               values_[base].operands.empty() ? base : 0)
               : base;
  }

  [[nodiscard]] Value array_at(Value address) const {
    const Value base = closed_.execution.base_of(address);
    return values_[base].kind == Kind::result ? one : base;
  }

  /// Arrays may lie one after another, each with `step` bytes for each of `limit` items. This takes
  /// whole such arrays off a distance.
  Value beyond_whole_arrays(Value distance, std::int64_t step, Value limit) {
    distance = values_.narrow(distance, 32);
    const Value length = values_.multiply(limit, values_.number(step), 32);
    if (length == zero) {
      return distance;
    }
    const Term leading = values_.terms(length).back();
    const Value arrays =
        values_.number(values_.coefficient(distance, leading.value) / leading.coefficient);
    return values_.subtract(distance, values_.multiply(length, arrays), 32);
  }

  /// The bytes that one pass of a store's loop writes to its array.
  std::int64_t stored_in_its_loop(const Event& store) {
    const Execution& execution = closed_.execution;
    const Loop& loop = execution.loops[store.loop];
    const auto events = std::span{execution.events}.first(loop.end_event).subspan(loop.first_event);
    values_.spend(events.size());
    std::int64_t bytes = 0;
    for (const Event& each : events) {
      if (store.is(Action::store) && each.is(Action::store) &&
          values_.constant(values_.subtract(each.address, store.address))) {
        bytes += each.bytes;
      }
    }
    return bytes;
  }

  /// How far one pass of the loops within an item's own moves an address, if that is a number.
  /// Whole arrays of `step` bytes for each item do not count, as when a loop goes down a column.
  std::optional<std::int64_t> moved_by_inner_loops(const ItemEvent& item, std::int64_t step) {
    const auto is_inner = [this](Value value) {
      bool found = false;
      Values::Seen seen;
      values_.walk(value, seen, [&](Value each) {
        const bool is_carried = values_[each].kind == Kind::carried;
        found = found || (is_carried && closed_.stride_loop_around(values_[each].loop) != 0);
        return !is_carried && values_.has(each, leaf::loop);
      });
      return found;
    };
    const Value inner = values_.part(without_extensions(item.address), is_inner);
    Values::Memo memo;
    const Value next =
        values_.rewrite(inner, leaf::loop, memo, [&](Value value, const Terms& operands) {
          return values_[value].kind == Kind::carried && is_inner(value)
                     ? values_[value][1]
                     : values_.rebuild(value, operands);
        });
    return values_.constant(beyond_whole_arrays(values_.subtract(next, inner), step, item.limit));
  }

  /// The address in the first pass of each loop within the item's own pass.
  Value first_in_row(const ItemEvent& item, Peeling peeling) {
    Values::Memo memo;
    const Values::Step at_first_pass = [&](Value value, const Terms& operands) {
      const Node& node = values_[value];
      if (node.kind == Kind::carried && closed_.stride_loop_around(node.loop) != 0) {
        const Value first = items_.for_item(closed_(node[0]), item.pass);
        return values_.rewrite(peeling == Peeling::undone ? before_peeling(first) : first,
                               leaf::loop, memo, at_first_pass);
      }
      // After an inner loop that may have been skipped.
      const bool is_same_row =
          node.kind == Kind::selection && values_.has(value, leaf::loop) &&
          values_.has(operands[1].value, index_) &&
          !values_.has(values_.subtract(operands[1].value, operands[2].value), index_);
      return is_same_row ? operands[1].value : values_.rebuild(value, operands);
    };
    return without_extensions(
        closed_(values_.rewrite(item.address, leaf::loop, memo, at_first_pass)));
  }

  /// An unrolled loop may start up to three elements later, after passes that were peeled off.
  Value before_peeling(Value start) {
    Values::Memo memo;
    return values_.rewrite(start, index_, memo, [this](Value value, const Terms& operands) {
      const auto later =
          values_[value].kind == Kind::selection
              ? values_.constant(values_.subtract(operands[1].value, operands[2].value))
              : std::nullopt;
      return later && magnitude(*later) <= 3 ? operands[*later > 0 ? 2 : 1].value
                                             : values_.rebuild(value, operands);
    });
  }

  /// An unsigned index that could not be split into its terms is still one index.
  Value without_extensions(Value address) {
    for (const Term& term : values_.terms(address)) {
      if (const Node& node = values_[term.value]; node.kind == Kind::extension &&
                                                  node.type.bits == 32 &&
                                                  values_.has(term.value, index_ | leaf::loop)) {
        address = values_.substitute(address, term.value, node[0]);
      }
    }
    return address;
  }

  [[nodiscard]] bool is_linear(Value per_item) const {
    return std::ranges::all_of(values_.terms(per_item), [this](const Term& term) {
      const Terms factors = values_.factors(term.value);
      return std::ranges::count(factors, closed_.index, &Term::value) == 1 &&
             std::ranges::count_if(factors, [this](const Term& each) {
               return values_.has(each.value, index_);
             }) == 1;
    });
  }

  Items& items_;
  ClosedForms& closed_;
  Values& values_;
  std::uint32_t index_;
  Values::Seen used_;  // empty until `is_used` is first asked
};

bool may_read(Accesses& accesses, const Access& written, const Access& load) {
  const bool is_same_array = load.is_read_only ? written.array == load.array && load.array > one
                                               : written.array == load.array ||
                                                     written.array == zero || load.array == zero;
  return is_same_array && !accesses.are_apart(written, load);
}

/// Places that are loaded or divided are taken to be apart, unless many items are seen to share
/// them. Atomics of different kinds do not commute. `a` may be `b`.
bool may_overwrite(Accesses& accesses, const Access& a, const Access& b) {
  const auto is_scattered = [](const Access& access) {
    return access.placement == Placement::loaded || access.placement == Placement::divided;
  };
  const bool is_same_array = a.pointer == b.pointer || a.pointer == zero || b.pointer == zero;
  const bool is_assumed_apart =
      is_scattered(a) && is_scattered(b) && !a.is_repeated && !b.is_repeated;
  return (a.is_ordered || a.mode != b.mode) && is_same_array &&
         (a.flag == zero || a.flag != b.flag) && !is_assumed_apart &&
         accesses.may_both_happen(a, b) && !accesses.are_apart(a, b) &&
         !accesses.ends_before(a, b) && !accesses.ends_before(b, a);
}

}  // namespace

std::optional<Obstacle> find_carried_memory(Items& items, ClosedForms& closed,
                                            std::span<const ItemEvent> events) {
  const Execution& execution = closed.execution;
  Accesses accesses{items, closed};
  std::map<Access, Place> all;
  auto item = events.begin();
  for (const Event& event : execution.events) {
    const ItemEvent* own = item != events.end() && item->event == &event ? &*item++ : nullptr;
    const bool is_in_memory = event.is(Action::store) || event.is(Action::atomic) ||
                              (event.is(Action::load) && !execution.is_first_guess(event));
    if (!is_in_memory || execution.is_local(event) ||
        (event.opcode.space != Space::generic && event.opcode.space != Space::global)) {
      continue;
    }
    const Access access = accesses.of(event, own);
    // Any item may set a flag to the one value that all would.
    if (access.is_ordered && access.is_repeated && access.flag == zero) {
      return Obstacle{"several passes of its loop may store to one place", event.place};
    }
    if (event.is(Action::load) && access.array == zero) {
      // Where it lies in each array is left open, so it meets any store to one of them.
      for (const Value array : accesses.arrays_chosen_by(event.address)) {
        all.try_emplace({.array = array, .bytes = event.bytes, .is_read_only = access.is_read_only},
                        event.place);
      }
    } else {
      all.try_emplace(access, event.place);
    }
  }
  for (const auto& [written, unused] : all) {
    if (written.action == Action::load) {
      continue;
    }
    closed.values.spend(all.size());
    for (const auto& [other, place] : all) {
      if (other.action == Action::load ? may_read(accesses, written, other)
                                       : may_overwrite(accesses, written, other)) {
        return Obstacle{"one pass of its loop may touch what another writes", place};
      }
    }
  }
  return std::nullopt;
}

}  // namespace gridtune::ptx
