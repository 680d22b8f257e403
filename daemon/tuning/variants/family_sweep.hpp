#pragma once

#include "daemon/tuning/launches/contract_check.hpp"
#include "daemon/tuning/launches/sweep.hpp"
#include "daemon/tuning/variants/family.hpp"

namespace gridtune {

/// As `run_sweep`, but over variants first and then over the best one's geometry. `plan.target` is
/// the reference's. A result's measurements are one for each variant.
void run_family_sweep(const SweepPlan& plan, Family& family, SweepSink& sink);

/// As `check_contract`, for the reference and a sample of the other variants.
CheckFindings check_family(const KernelSpec& spec, Family& family, const std::vector<Size>& sizes,
                           const std::function<void(const Size&, double)>& started,
                           std::span<const FailedChoice> failed);

}  // namespace gridtune
