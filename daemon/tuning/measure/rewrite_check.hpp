// Verifies rewritten code, for the search that finds it and for `gridtune check`.
#pragma once

#include "daemon/tuning/measure/bench.hpp"

namespace gridtune {

/// `problem` names the rewrite. Its output may differ, within the tolerance, only if that of the
/// `baseline` does from run to run. Returns nothing if the code cannot stand for the launch.
std::optional<bool> is_rewrite_right(Bench& bench, const Problem& problem, const Launch& launch,
                                     const Verdict& baseline);

}  // namespace gridtune
