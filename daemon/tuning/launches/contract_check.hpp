// Verification alone: every launch that a contract allows, at the sizes where kernels go wrong.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "client/model/check_result.hpp"
#include "client/model/choice.hpp"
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
  std::vector<Choice> wrong;  ///< those that give a launch which failed while the default was right
};

/// With no `sizes`, it picks them from those that the kernel declares. `started` hears of each
/// size, with the fraction that is done.
CheckFindings check_contract(const Subject& subject, std::vector<Size> sizes, Bench& bench,
                             const std::function<void(const Size&, double)>& started);

}  // namespace gridtune
