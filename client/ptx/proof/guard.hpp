// Finds a bounds guard: a test of the index and the arguments that every effect lies behind.
#pragma once

#include "client/ptx/symbolic/execution.hpp"

namespace gridtune::ptx {

struct Guard {
  /// A thread has no effect unless this holds, and it fails for all large indices.
  Value condition = zero;
  Place place;
  std::optional<Obstacle> obstacle;  ///< the first effect that no such test guards
};

Guard find_guard(const Execution& execution, unsigned axis);

/// Whether threads that a larger launch adds must not have this event. A load counts if its address
/// depends on the index, since it could then lie beyond its array.
bool needs_guard(const Execution& execution, const Event& event, unsigned axis);

/// "a store", "a load", "an atomic" or "a trap".
std::string_view noun_for(const Event& event);

}  // namespace gridtune::ptx
