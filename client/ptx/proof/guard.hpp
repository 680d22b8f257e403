// Finds a bounds guard: a test of the index and the arguments that every effect lies behind.
#pragma once

#include "client/ptx/proof/variation.hpp"

namespace gridtune::ptx {

struct Guard {
  /// A thread has no effect unless this holds, and it fails for all large indices.
  Value condition = zero;
  Place place;
  std::optional<Obstacle> obstacle;  ///< the first effect that no such test guards
};

Guard find_guard(const Execution& execution, unsigned axis);

enum class Purpose : bool { bounds_guard, any_grid };

/// The events that threads must not have if a larger launch adds them. Besides the effects, those
/// are the accesses that could then lie beyond their arrays.
std::vector<const Event*> events_to_guard(const Execution& execution, const Variation& variation,
                                          Purpose purpose);

/// Such as "a store" or "an atomic".
std::string_view noun_for(const Event& event);

}  // namespace gridtune::ptx
