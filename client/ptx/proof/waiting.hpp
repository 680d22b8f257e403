#pragma once

#include "client/ptx/symbolic/execution.hpp"

namespace gridtune::ptx {

/// Finds a load or a loop that may wait for another thread to write memory. Such a kernel relies on
/// which threads run at once.
std::optional<Obstacle> find_waiting(const Execution& execution);

/// Finds an element that several threads come to by a quotient of their index, and that one writes
/// while another uses it. With nothing to order them, the kernel relies on the lockstep of a warp.
std::optional<Obstacle> find_meeting(const Execution& execution);

}  // namespace gridtune::ptx
