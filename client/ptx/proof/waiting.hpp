#pragma once

#include "client/ptx/symbolic/execution.hpp"

namespace gridtune::ptx {

/// Finds a load or a loop that may wait for another thread to write memory. Such a kernel relies on
/// which threads run at once.
std::optional<Obstacle> find_waiting(const Execution& execution);

}  // namespace gridtune::ptx
