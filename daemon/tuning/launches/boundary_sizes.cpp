#include "daemon/tuning/launches/boundary_sizes.hpp"

#include <algorithm>
#include <array>

#include "daemon/tuning/launches/size_points.hpp"

namespace gridtune {

std::vector<Size> BoundarySizes::sizes_for(const Policy& policy, const Size& size,
                                           const SizeRange& range) const {
  const KernelOnDevice& kernel = runner_->kernel();
  const SizeGrid grid{kernel, std::array{policy, kernel.default_policy()}};
  const Launch widest = kernel.launch(policy, range.max).value_or(Launch{});
  Size below = size;
  Size above = size;
  Size few_blocks = size;
  Size second_stride = size;
  for (unsigned axis = 0; axis < kernel.contract().dimensions; ++axis) {
    const std::uint64_t step = grid.step(axis);
    const std::uint64_t work = work_per_block(kernel.contract(), policy.block, axis);
    below[axis] -= size[axis] >= range.min[axis] + step ? step : 0;
    above[axis] += size[axis] + step <= range.max[axis] ? step : 0;
    few_blocks[axis] = std::min(work != 0 ? (2 * work) + 1 : warp_size + 1, size[axis]);
    if (const std::uint64_t stride = work * widest.grid[axis];
        stride != 0 && stride + step <= range.max[axis]) {
      second_stride[axis] = stride + 1;
    }
  }
  return {above, below, grid.up(second_stride), grid.up(few_blocks), grid.up({})};
}

bool BoundarySizes::verify(const Policy& policy, const Size& size, const SizeRange& range) {
  for (const Size& boundary : sizes_for(policy, size, range)) {
    const std::pair trial{policy, boundary};
    if (boundary == size || std::find(passed_.begin(), passed_.end(), trial) != passed_.end()) {
      continue;
    }
    if (!verify_at(policy, boundary, range.contains(boundary))) {
      return false;
    }
    passed_.push_back(trial);
  }
  return true;
}

bool BoundarySizes::verify_at(const Policy& policy, const Size& size, bool served) {
  const auto launch = runner_->kernel().launch(policy, size);
  if (!launch || (!served && default_fails_when_small_)) {
    return true;
  }
  Problem problem;
  try {
    problem = runner_->problem(size);
    if (runner_->prepare(problem).baseline.flaw != Flaw::none || *launch == problem.baseline) {
      return true;
    }
  } catch (const SizeUnavailable&) {
    return true;
  } catch (const BenchRefusal&) {
    return true;
  } catch (const KernelIsBroken& broken) {
    if (served) {
      throw;
    }
    // No winner is served there, and the application may never ask for such a size.
    default_fails_when_small_ = true;
    note_(
        fmt::format("below the tuned sizes, {}; if the kernel has a least size, declare at_least()",
                    broken.what()));
    return true;
  }
  runner_->vet(problem, std::span{&policy, 1});
  return runner_->banned(policy) == nullptr;
}

}  // namespace gridtune
