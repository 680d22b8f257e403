#pragma once

#include "client/ptx/proof/closed_forms.hpp"
#include "client/ptx/proof/variation.hpp"

namespace gridtune::ptx {

/// Finds a store by which a thread's own memory may carry a value from one item to the next. That
/// memory may hold a table that is the same in all threads, or scratch values of one pass.
/// `has_items` is the condition that the thread has a first item.
std::optional<Obstacle> find_local_state(ClosedForms& closed, const Variation& variation,
                                         Value has_items);

}  // namespace gridtune::ptx
