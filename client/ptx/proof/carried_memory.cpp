#include "client/ptx/proof/carried_memory.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "client/ptx/proof/intervals.hpp"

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

  auto operator<=>(const Access&) const = default;
};

std::uint64_t magnitude(std::int64_t number) {
  return number < 0 ? 0 - static_cast<std::uint64_t>(number) : static_cast<std::uint64_t>(number);
}

class Accesses {
 public:
  Accesses(Items& items, ClosedForms& closed)
      : items_(items), closed_(closed), values_(closed.values), index_(leaf::index(closed.axis)) {}

  /// `item` is null if the event does not depend on the index.
  Access of(const Event& event, const ItemEvent* item) {
    Access access{
        .array = array_at(event.address), .bytes = event.bytes, .action = event.opcode.action};
    if (item == nullptr) {
      return access;
    }
    const Value address = first_in_row(*item);
    const Value per_item =
        values_.part(address, [this](Value term) { return values_.has(term, index_); });
    const std::int64_t step = values_.coefficient(per_item, closed_.index);
    access.per_item =
        is_linear(per_item) && (step == 0 || inner_loops_keep_to_the_item(*item, step)) ? per_item
                                                                                        : zero;
    const std::uint32_t moving = ~(leaf::argument | leaf::opaque | leaf::lane);
    access.shared = values_.part(
        address, [&](Value term) { return term != one && !values_.has(term, moving); });
    access.offset = values_.coefficient(address, one);
    access.is_in_row = values_.has(item->address, moving & ~index_);
    access.limit = item->limit;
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

  /// Whether a store gives many items one place, as y[i % k] and y[0] do.
  bool repeats(const ItemEvent& item) {
    const Value address = first_in_row(item);
    const Value per_item =
        values_.part(address, [this](Value term) { return values_.has(term, index_); });
    bool grows = false;
    Values::Seen seen;
    values_.walk(address, seen, [&](Value value) {
      const Node& node = values_[value];
      grows = grows || value == closed_.index ||
              (node.kind == Kind::result && values_.name(value).starts_with("atom"));
      return node.kind != Kind::remainder &&
             !(node.kind == Kind::mask && values_.constant(node[1]));
    });
    if (!grows || per_item == zero || values_.has(per_item, ~index_)) {
      return !grows;
    }
    // Compilers write a remainder by a constant as the index less a multiple of a quotient.
    constexpr std::uint64_t far_item = (1 << 24) + 12345;
    const Size far{far_item, far_item, far_item};
    const auto [least, greatest] = Intervals{values_, {&per_item, 1}}.extremes({}, far, far);
    return std::cmp_less(std::max(greatest, -least), far_item / 64);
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

 private:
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

  /// For items that lie `step` bytes apart: a loop within the pass may move by less than that, or
  /// by whole arrays, as down a column.
  bool inner_loops_keep_to_the_item(const ItemEvent& item, std::int64_t step) {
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
    const auto moved =
        values_.constant(beyond_whole_arrays(values_.subtract(next, inner), step, item.limit));
    return moved && magnitude(*moved) < magnitude(step);
  }

  /// The address in the first pass of each loop within the item's own pass.
  Value first_in_row(const ItemEvent& item) {
    Values::Memo memo;
    const Values::Step at_first_pass = [&](Value value, const Terms& operands) {
      const Node& node = values_[value];
      if (node.kind == Kind::carried && closed_.stride_loop_around(node.loop) != 0) {
        return values_.rewrite(items_.for_item(closed_(node[0]), item.pass), leaf::loop, memo,
                               at_first_pass);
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
};

/// Stores whose places are worked out from the item, as by division, are taken to be apart. So are
/// those of loops with different bounds, such as one for vectors and one for the rest.
bool may_meet(Accesses& accesses, const Access& written, const Access& other) {
  if (other.action == Action::load) {
    return (written.array == other.array || written.array == zero || other.array == zero) &&
           !accesses.are_apart(written, other);
  }
  return written.array == other.array && written.array > one && written.action == Action::store &&
         written != other && written.per_item != zero && other.per_item != zero &&
         written.limit == other.limit && !accesses.are_apart(written, other);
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
    const bool is_in_memory =
        event.is(Action::store) || event.is(Action::atomic) ||
        (event.is(Action::load) && !event.opcode.is_read_only && !execution.is_first_guess(event));
    if (!is_in_memory || execution.is_local(event) ||
        (event.opcode.space != Space::generic && event.opcode.space != Space::global)) {
      continue;
    }
    // Any item may set a flag to the one value that all would.
    const bool sets_a_flag = std::ranges::none_of(event.operands, [&](const Term& each) {
      return closed.values.has(each.value, ~leaf::argument);
    });
    if (event.is(Action::store) && own != nullptr && !sets_a_flag && accesses.repeats(*own)) {
      return Obstacle{"several passes of its loop may store to one place", event.place};
    }
    const Access access = accesses.of(event, own);
    if (event.is(Action::load) && access.array == zero) {
      // Where it lies in each array is left open, so it meets any store to one of them.
      for (const Value array : accesses.arrays_chosen_by(event.address)) {
        all.try_emplace({.array = array, .bytes = event.bytes}, event.place);
      }
    } else {
      all.try_emplace(access, event.place);
    }
  }
  for (const auto& [written, unused] : all) {
    closed.values.spend(all.size());
    for (const auto& [other, place] : all) {
      if (written.action != Action::load && may_meet(accesses, written, other)) {
        return Obstacle{"one pass of its loop may touch what another writes", place};
      }
    }
  }
  return std::nullopt;
}

}  // namespace gridtune::ptx
