// Verification alone: every launch that a contract allows, at the sizes where kernels go wrong.
#pragma once

#include <functional>
#include <vector>

#include "bench.hpp"
#include "check_result.hpp"
#include "space.hpp"

namespace gridtune {

/// With no `sizes`, it picks them from those that the kernel declares. `started` hears of each
/// size, with the fraction that is done.
CheckResult check_contract(const Subject& subject, std::vector<Size> sizes, Bench& bench,
                           const std::function<void(const Size&, double)>& started);

}  // namespace gridtune
