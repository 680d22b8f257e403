// The lengths of a kernel's buffers and of its dynamic shared memory, as polynomials.
#pragma once

#include "client/cli/init/plan/launch_plan.hpp"

namespace gridtune::cli {

inline constexpr std::int64_t steps_for_the_usual_call = 6'000'000;

struct Lengths {
  std::vector<std::optional<Polynomial>> bytes;  ///< for each field that is a pointer
  std::vector<bool> is_partly_written;
  std::optional<Polynomial> shared_bytes;
  Footprints usual;  ///< of the usual call

  [[nodiscard]] bool uses(std::size_t variable) const;
};

/// Fits them to dry runs of small calls, and checks them on the usual call. Where they hold only
/// for the program's own values, it pins those in `plan`.
Lengths find_lengths(KernelCall& call, const KernelUses& uses, LaunchPlan& plan, DryRun& dry_run);

}  // namespace gridtune::cli
