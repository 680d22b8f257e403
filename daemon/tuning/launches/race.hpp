// The second step of a search: the best screened launches, re-timed without the profiler.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "daemon/tuning/measure/trials.hpp"

namespace gridtune {

struct Rivals {
  std::optional<Policy> incumbent;  ///< what is served for this size today
  std::optional<Policy> neighbour;  ///< the winner of the nearest size in this sweep
};

struct RaceResult {
  /// Equally good at this size, and not yet verified. The range around the size picks among them.
  std::vector<Policy> contenders;
  /// Slower here, but of other kinds, and so likely to lead at other sizes.
  std::vector<Policy> runners_up;
  Decision decision = Decision::faster;
  std::uint32_t ties = 0;
};

/// Times finalists, the default and the incumbent in interleaved bursts until confidence intervals
/// separate them or show a tie. The default and the incumbent yield only to a significant gain.
/// Throws `BenchRefusal` if the default cannot be timed.
RaceResult race(Trials& trials, const Rivals& rivals, const std::function<bool()>& out_of_time);

}  // namespace gridtune
