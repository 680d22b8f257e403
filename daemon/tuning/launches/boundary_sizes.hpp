// The last step of a search: verifying the winner at the sizes where kernels tend to go wrong.
#pragma once

#include <utility>
#include <vector>

#include "daemon/tuning/measure/runner.hpp"

namespace gridtune {

/// Lives for one sweep, so that a policy that wins many sizes is checked at each size once.
class BoundarySizes {
 public:
  BoundarySizes(LaunchRunner& runner, LaunchRunner::Note note)
      : runner_(&runner), note_(std::move(note)) {}

  /// Whether `policy` is right beside `size`, on its second stride, and at the smallest sizes,
  /// where one missing block is too large an error to pass for rounding. If not, it is banned.
  bool verify(const Policy& policy, const Size& size, const SizeRange& range);

 private:
  [[nodiscard]] std::vector<Size> sizes_for(const Policy& policy, const Size& size,
                                            const SizeRange& range) const;
  bool verify_at(const Policy& policy, const Size& size, bool served);

  LaunchRunner* runner_;
  LaunchRunner::Note note_;
  std::vector<std::pair<Policy, Size>> passed_;
  bool default_fails_when_small_ = false;
};

}  // namespace gridtune
