// How a kernel's threads work together, which decides where they may be moved.
#pragma once

#include "client/ptx/rewrite/editor.hpp"
#include "client/ptx/symbolic/execution.hpp"

namespace gridtune::ptx {

/// Whether it is a plain barrier for the whole block, as `__syncthreads()` is.
bool is_barrier(const Operation& operation);

struct Cooperation {
  /// Each is the first place of its kind.
  std::optional<Place> shared_memory;
  std::optional<Place> shared_variable_in_a_call;
  std::optional<Place> barrier;
  std::optional<Place> warps;
  std::optional<Place> polling;  ///< an atomic or a volatile load, outside shared memory
  /// Why its blocks may wait for each other. Code with more registers may not fit them all at once.
  std::optional<Obstacle> to_other_code;
  /// Why its threads must run where and when the program's launch puts them.
  std::optional<Obstacle> to_moving;
  /// Why a thread must end where it returns: others may then no longer wait for it.
  std::optional<Obstacle> to_going_on;
};

/// `execution` has gone on at each obstacle.
Cooperation find_cooperation(const Excerpt& excerpt, const Execution& execution);

}  // namespace gridtune::ptx
