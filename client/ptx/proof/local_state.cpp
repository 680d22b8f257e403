#include "client/ptx/proof/local_state.hpp"

#include <algorithm>
#include <set>

namespace gridtune::ptx {
namespace {

class LocalAccesses {
 public:
  LocalAccesses(ClosedForms& closed, const Variation& variation)
      : closed_(closed), variation_(variation), values_(closed.values) {
    for (const Event& event : closed.execution.events) {
      if (!event.is_library_scratch && closed.execution.is_local(event)) {
        all_.push_back(&event);
      }
    }
  }

  std::optional<Obstacle> find_state(Value has_items) {
    const bool is_scratch = std::ranges::any_of(
        all_, [this](const Event* each) { return is_store(each) && loop_of(*each) != 0; });
    const Event* culprit = is_scratch ? carried_in_any_loop() : varying_table(has_items);
    culprit = culprit != nullptr ? culprit : store_through_unknown_pointer();
    return culprit != nullptr
               ? std::optional{Obstacle{
                     "its local memory may carry a value from one pass of its loop to the next",
                     culprit->place}}
               : std::nullopt;
  }

 private:
  static bool is_store(const Event* event) { return !event->is(Action::load); }

  [[nodiscard]] std::uint32_t loop_of(const Event& event) const {
    return closed_.stride_loop_around(event.loop);
  }

  /// Whether the access is at the same places in every pass and thread for which `known` holds.
  bool has_fixed_places(const Event& event, Value known) {
    for (std::uint32_t loop = event.loop; loop != loop_of(event);
         loop = closed_.execution.loops[loop].parent) {
      if (variation_.varies(closed_.execution.loops[loop].counter)) {
        return false;
      }
    }
    return !variation_.varies(event.address) &&
           !variation_.varies(values_.given(closed_(event.condition), known));
  }

  [[nodiscard]] const Event* store_through_unknown_pointer() const {
    const Execution& execution = closed_.execution;
    const auto found = std::ranges::find_if(execution.events, [&](const Event& each) {
      return !all_.empty() && is_store(&each) && execution.may_be_local(each) &&
             !execution.is_local(each);
    });
    return found != execution.events.end() ? &*found : nullptr;
  }

  const Event* varying_table(Value has_items) {
    const auto found = std::ranges::find_if(all_, [&](const Event* each) {
      return is_store(each) &&
             (!has_fixed_places(*each, has_items) || variation_.any_operand_varies(*each));
    });
    return found != all_.end() ? *found : nullptr;
  }

  /// A compiler may make several copies of a loop, of which a thread enters one.
  const Event* carried_in_any_loop() {
    Value entered_any = zero;
    for (auto first = all_.begin(); first != all_.end();) {
      const Loop& loop = closed_.execution.loops[loop_of(**first)];
      const auto end = std::find_if(
          first, all_.end(), [&](const Event* each) { return loop_of(*each) != loop_of(**first); });
      if (loop_of(**first) == 0 || loop.parent != 0 ||
          values_.both(entered_any, loop.entered) != zero) {
        return *first;
      }
      if (const Event* culprit = carried_scratch({first, end})) {
        return culprit;
      }
      entered_any = values_.either(entered_any, loop.entered);
      first = end;
    }
    return nullptr;
  }

  /// Nothing is stored before the loop, and a thread's first pass does not read what nobody has
  /// written. Then no later pass does either, if it reads and writes the same places in the same
  /// order. Once all of the memory is written, or the last store is done, the places may vary.
  const Event* carried_scratch(std::span<const Event* const> accesses) {
    const auto first = std::ranges::find_if(accesses, is_store);
    if (first == accesses.end()) {
      return nullptr;
    }
    // The accesses may all lie behind one test of the item.
    const Value entered = closed_(closed_.execution.loops[loop_of(**first)].entered);
    const Value known = has_fixed_places(**first, entered) ? entered : closed_((*first)->condition);
    const Event* last_store = *std::find_if(accesses.rbegin(), accesses.rend(), is_store);
    const Value array = closed_.execution.base_of((*first)->address);
    std::set<std::int64_t> written;
    const auto is_all_written = [&] {
      return array != zero && written.size() == closed_.execution.local_bytes;
    };
    for (const Event* event : accesses) {
      const bool is_in_pass = event >= *first && values_.implies(closed_(event->condition), known);
      const bool is_after_all_stores =
          event > last_store &&
          (event->loop == loop_of(*event) ||
           !closed_.execution.is_within(last_store->loop, outermost_inner_loop(*event)));
      const auto offset = values_.constant(values_.subtract(event->address, array));
      // A compiler may move a load from a fixed place before the test that it was written by then.
      const bool may_read_ahead = event->is(Action::load) && offset && !written.contains(*offset);
      if (!is_in_pass || !(is_all_written() || is_after_all_stores ||
                           (has_fixed_places(*event, known) && !may_read_ahead))) {
        return event->is(Action::load) ? last_store : event;
      }
      if (offset && event->is(Action::store) && closed_(event->condition) == known &&
          event->loop == loop_of(*event)) {
        for (std::uint32_t i = 0; *offset >= 0 && *offset < INT32_MAX && i < event->bytes; ++i) {
          written.insert(*offset + i);
        }
      }
    }
    return nullptr;
  }

  [[nodiscard]] std::uint32_t outermost_inner_loop(const Event& event) const {
    std::uint32_t loop = event.loop;
    while (closed_.execution.loops[loop].parent != loop_of(event)) {
      loop = closed_.execution.loops[loop].parent;
    }
    return loop;
  }

  ClosedForms& closed_;
  const Variation& variation_;
  Values& values_;
  std::vector<const Event*> all_;
};

}  // namespace

std::optional<Obstacle> find_local_state(ClosedForms& closed, const Variation& variation,
                                         Value has_items) {
  return LocalAccesses{closed, variation}.find_state(has_items);
}

}  // namespace gridtune::ptx
