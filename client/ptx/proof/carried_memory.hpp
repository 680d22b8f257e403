#pragma once

#include <span>

#include "client/ptx/proof/items.hpp"

namespace gridtune::ptx {

/// Finds two items that may meet in memory, as in y[i] += y[i - k] or y[i % k] = x[i]. That is no
/// race while one thread has both, and becomes one on another grid. docs/proofs.md lists what is
/// taken to be apart without a proof.
std::optional<Obstacle> find_carried_memory(Items& items, ClosedForms& closed,
                                            std::span<const ItemEvent> events);

}  // namespace gridtune::ptx
