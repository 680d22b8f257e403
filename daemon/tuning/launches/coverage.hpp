// The third step of a search: which of the tied policies serves the sizes around, and how far.
#pragma once

#include <optional>
#include <vector>

#include "daemon/tuning/launches/race.hpp"
#include "daemon/tuning/launches/size_points.hpp"

namespace gridtune {

struct Coverage {
  Policy policy;
  SizeRange range;  ///< at each corner, the policy is verified and no slower than the default
  /// Corners of the point's widest range at which another policy would do clearly better.
  std::vector<Size> weak_corners;
};

/// The contenders are verified at the point's own size. Those that fail at another are banned,
/// and if none is left, there is no coverage.
std::optional<Coverage> cover(LaunchRunner& runner, const Trials& trials, const SizePoint& point,
                              const RaceResult& standings);

}  // namespace gridtune
