// Checks that a thread does the same to each of its items, exactly once, however its loop is
// unrolled.
#pragma once

#include <span>

#include "client/ptx/proof/items.hpp"
#include "client/ptx/proof/pass_count.hpp"

namespace gridtune::ptx {

/// The events that a thread with no item under this bound does not have.
std::vector<const ItemEvent*> guarded_by(ClosedForms& closed, const LoopBound& bound,
                                         std::span<const ItemEvent* const> events);

/// `events` are in the program's order. Loads need only lie within the thread's items.
bool visits_each_item_once(Items& items, ClosedForms& closed, const LoopBound& bound,
                           std::span<const ItemEvent* const> events);

}  // namespace gridtune::ptx
