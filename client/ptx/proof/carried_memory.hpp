#pragma once

#include <span>

#include "client/ptx/proof/items.hpp"

namespace gridtune::ptx {

/// Finds a load that may read what a store wrote for another item, as in y[i] += y[i - k] or
/// y[i % k] += x[i]. That is no race while one thread has both items, and becomes one on another
/// grid. `events` are those that depend on the index.
std::optional<Obstacle> find_carried_memory(Items& items, ClosedForms& closed,
                                            std::span<const ItemEvent> events);

}  // namespace gridtune::ptx
