#include "client/ptx/proof/variation.hpp"

#include <algorithm>

namespace gridtune::ptx {

Variation::Variation(const Execution& execution, unsigned axis)
    : values_(*execution.values), leaves_(leaf::index(axis) | leaf::total(axis)) {
  const bool memory_varies = std::ranges::any_of(execution.events, [&](const Event& event) {
    return !event.is(Action::load) && !event.is_library_scratch && execution.is_local(event) &&
           (varies(event.address) || varies(event.condition) || any_operand_varies(event));
  });
  for (const Event& event : execution.events) {
    if (memory_varies && !event.is_library_scratch && execution.may_be_local(event)) {
      std::ranges::transform(event.results, std::inserter(varying_loads_, varying_loads_.end()),
                             &Term::value);
    }
  }
}

bool Variation::varies(Value value) const {
  const std::uint32_t hiding = leaf::loop | (varying_loads_.empty() ? 0 : leaf::opaque);
  bool found = false;
  Values::Seen seen;
  values_.walk(value, seen, [&](Value each) {
    found = found || values_.has(each, leaves_) || varying_loads_.contains(each);
    return !found && values_.has(each, hiding);
  });
  return found;
}

bool Variation::any_operand_varies(const Event& event) const {
  return std::ranges::any_of(event.operands, std::bind_front(&Variation::varies, this),
                             &Term::value);
}

bool Variation::may_not_end(const Loop& loop) const {
  return loop.continues == one || varies(loop.continues);
}

}  // namespace gridtune::ptx
