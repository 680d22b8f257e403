// Verification alone: every launch that a contract allows, at the sizes where kernels go wrong.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "client/model/check_result.hpp"
#include "client/model/failed_choice.hpp"
#include "daemon/tuning/measure/bench.hpp"
#include "daemon/tuning/measure/space.hpp"

namespace gridtune {

struct FailedLaunch {
  Parameters parameters;  ///< of its variant
  Size size;
  std::optional<Launch> launch;  ///< none: the default launch, or nearly every one
  std::string detail;
};

/// A check's result, and the failures behind its mistakes.
struct CheckFindings {
  CheckResult result;
  std::vector<FailedLaunch> failures;
  std::vector<FailedChoice>
      wrong;  ///< those that give a launch which failed while the default was right
  std::vector<FailedChoice> cleared;  ///< those that had failed before, and have now passed there
};

/// With no `sizes`, it picks them from those that the kernel declares, and adds those at which
/// choices have `failed` before. `started` hears of each
/// size, with the fraction that is done.
CheckFindings check_contract(const KernelOnDevice& kernel, std::vector<Size> sizes, Bench& bench,
                             const std::function<void(const Size&, double)>& started,
                             std::span<const FailedChoice> failed = {});

}  // namespace gridtune
