// Verifies stored winners again, so that none is served for longer than its evidence holds.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "daemon/tuning/launches/contract_check.hpp"
#include "daemon/tuning/variants/family.hpp"

namespace gridtune {

struct WinnerVerdict {
  enum class Finding : std::uint8_t {
    right,
    wrong,
    unprovable,  ///< the default launch fails too, or its output proves nothing
    not_checked,
  };

  Result winner;
  Finding finding = Finding::right;
  std::string reason;              ///< unless it is right
  bool known = false;              ///< `reason` is that of one of the failures that were given
  bool has_wrong_rewrite = false;  ///< though it is right itself; `reason` says where
};

struct WinnerCheckPlan {
  std::vector<Result> winners;
  /// If not empty, only the winners that serve one of these are run.
  std::vector<Size> only_at;
  /// What a check has just found. A race may not show twice, so these launches are not run again.
  std::vector<FailedLaunch> failures;
  SweepOptions options;
};

/// One verdict for each winner. It runs where a sweep had verified it, and at the sizes of the plan
/// that it serves.
std::vector<WinnerVerdict> check_winners(const WinnerCheckPlan& plan, const KernelOnDevice& kernel,
                                         Bench& bench);
std::vector<WinnerVerdict> check_winners(const WinnerCheckPlan& plan, const KernelSpec& spec,
                                         Family& family);

}  // namespace gridtune
