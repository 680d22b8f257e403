// A policy that a user has chosen: verified like any winner, and served whatever its speed.
#pragma once

#include "daemon/tuning/launches/sweep.hpp"

namespace gridtune {

/// Why no device could ever be served `policy` for this kernel, as a sentence; empty if one could.
std::string policy_problem(const KernelSpec& kernel, const Policy& policy);

/// Reports a pinned result for each of the plan's sizes, or for the whole declared range. If the
/// policy fails at any of them, it reports that failure alone.
void run_pinning(const SweepPlan& plan, const Policy& policy, Bench& bench, SweepSink& sink);

}  // namespace gridtune
