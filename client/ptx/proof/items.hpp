// In pass p of a stride loop, a thread works on the item index + p * total. This rewrites an effect
// in terms of its item, so that the copies in an unrolled loop become equal.
#pragma once

#include <map>
#include <set>

#include "client/ptx/proof/closed_forms.hpp"

namespace gridtune::ptx {

/// An event of a stride loop, or of a pass that the compiler has peeled off.
struct ItemEvent {
  const Event* event = nullptr;
  Value pass = zero;       ///< a polynomial in the loops' counters
  Value condition = zero;  ///< in closed form
  /// These have the item in place of the index. `action` is all that the event does.
  Value address = zero;
  Value action = zero;
  /// The tests in `condition` that depend on the item alone, and their forms with the item.
  Values::Memo item_tests;
  std::vector<Value> other_tests;
  Value limit = zero;  ///< the number of items in its loop, in 32 bits, once that is known
};

class Items {
 public:
  explicit Items(ClosedForms& closed) : closed_(closed), values_(closed.values) {}

  /// Returns nothing if the event depends on the thread, the total or an earlier pass.
  std::optional<ItemEvent> of(const Event& event);
  /// A closed form in terms of the item of this pass.
  Value for_item(Value value, Value pass);
  /// The resets that `for_item` has left out. They must be zero whenever this pass has an event.
  [[nodiscard]] const std::set<Value>& resets(Value pass) { return passes_[pass].resets; }

 private:
  struct Pass {
    Values::Memo memo;
    std::map<Value, std::uint32_t> repeats;  ///< of loads from one address
    Values::Seen checked;
    std::set<Value> resets;
  };

  std::optional<Value> pass_in(Value root);
  Value renumbered(Pass& state, std::string_view name, const Terms& operands);
  Value frozen(Value value);
  bool is_of_item_alone(Value value, Value pass, Values::Seen& checked);

  ClosedForms& closed_;
  Values& values_;
  std::map<Value, Pass> passes_;
};

}  // namespace gridtune::ptx
