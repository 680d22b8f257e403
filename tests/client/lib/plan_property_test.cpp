// Random contracts, policies and sizes, judged by acting out the kernel that each contract
// describes. RC_PARAMS, set by CMake, fixes the seed.
#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <map>
#include <vector>

#include <gridtune/plan.hpp>

namespace gridtune {
namespace {

using Wide = __uint128_t;

template <class T>
T between(T low, T high) {
  return *rc::gen::resize(rc::kNominalSize, rc::gen::inRange<T>(low, high + 1));
}

bool one_in(int n) { return between(1, n) == 1; }

struct Case {
  Contract contract;
  Policy policy;
  Limits limits;
};

Case random_case() {
  Contract declared = contract("k");
  declared.dimensions = between(1U, 3U);
  for (unsigned axis = 0; axis < declared.dimensions; ++axis) {
    declared.axes[axis] = {one_in(2) ? 0U : between(0U, 4U), between(1U, 5U), between(0U, 1U)};
  }
  declared.index_width = between(0U, 2U);
  declared.block_limit = one_in(4) ? between(1U, 3000U) : 0;
  declared = complete(declared.shared_bytes(between(0U, 64U) * block_threads));
  const Limits limits{between(1U, 200U), between(1U, 32U) * warp_size, 48 * 1024};
  const std::vector<Dim3> blocks = candidate_blocks(declared, 1024);
  return {declared,
          {blocks[between<std::size_t>(0, blocks.size() - 1)], static_cast<Strategy>(between(0, 2)),
           between(1, 64) / 8.0},
          limits};
}

/// How many threads, warps, rows or blocks within a block take items of this axis.
std::uint64_t takers(const gridtune_axis& axis, Dim3 block, unsigned index) {
  const std::map<std::uint32_t, std::uint64_t> by_mapping{{GRIDTUNE_PER_THREAD, block[index]},
                                                          {GRIDTUNE_PER_WARP, block.volume() / 32},
                                                          {GRIDTUNE_PER_BLOCK_ROW, block.y},
                                                          {GRIDTUNE_PER_BLOCK, 1}};
  return by_mapping.at(axis.mapping);
}

std::vector<int> visits(const gridtune_axis& axis, std::uint64_t all_takers, std::uint64_t n) {
  std::vector<int> count(n);
  for (std::uint64_t taker = 0; taker < std::min(all_takers, n); ++taker) {
    for (std::uint64_t first = taker * axis.items; first < n; first += all_takers * axis.items) {
      for (std::uint64_t i = first; i < std::min(first + axis.items, n); ++i) {
        ++count[i];
      }
      if (axis.grid_stride == 0) {
        break;
      }
    }
  }
  return count;
}

TEST(PlanProperty, EveryElementIsCoveredExactlyOnce) {
  EXPECT_TRUE(rc::check([] {
    const auto [declared, policy, limits] = random_case();
    Size size;
    for (unsigned axis = 0; axis < declared.dimensions; ++axis) {
      size[axis] = between(1U, one_in(2) ? 40U : 6000U);
    }
    Launch launch;
    RC_PRE(Plan(declared, policy, limits).launch(size, launch) == Refusal::none);
    for (unsigned i = 0; i < 3; ++i) {
      const gridtune_axis& axis = declared.axes[i];
      if (axis.mapping == GRIDTUNE_UNMAPPED) {
        RC_ASSERT(launch.grid[i] == axis.items);
      } else {
        RC_ASSERT(visits(axis, launch.grid[i] * takers(axis, launch.block, i), size[i]) ==
                  std::vector<int>(size[i], 1));
      }
    }
  }));
}

// A contract with a size multiple is computed by division throughout.
TEST(PlanProperty, MultiplyingByTheReciprocalAgreesWithDividing) {
  EXPECT_TRUE(rc::check([] {
    auto [declared, policy, limits] = random_case();
    declared.axes[0].items <<= between(0U, 1U) * between(0U, 28U);
    Contract dividing = declared;
    dividing.axes[0].size_multiple = 2;
    const Plan plan{declared, policy, limits};
    const PlainAxis& plain = plan.plain_axis(0);
    const std::uint64_t work =
        std::max<std::uint64_t>(work_per_block(declared, policy.block, 0), 1);
    const std::uint64_t mark = (plain.first + plain.count) >> (between(0U, 1U) * between(0U, 62U));
    for (const std::uint64_t middle : {mark, mark - (mark % work)}) {
      for (const std::uint64_t n : {middle - 2, middle, middle + 2}) {
        Launch multiplied;
        Launch divided;
        const Size even = n - (n % 2);
        RC_ASSERT(plan.launch(even, multiplied) ==
                  Plan(dividing, policy, limits).launch(even, divided));
        RC_ASSERT(multiplied == divided);
      }
    }
  }));
}

TEST(PlanProperty, NoLimitIsPassed) {
  EXPECT_TRUE(rc::check([] {
    const auto [declared, policy, limits] = random_case();
    const std::uint64_t max_index =
        std::vector<std::uint64_t>{INT64_MAX, INT32_MAX, UINT32_MAX}.at(declared.index_width);
    Size size;
    for (unsigned axis = 0; axis < declared.dimensions; ++axis) {
      size[axis] = one_in(4) ? max_index - between(0U, 5000U)
                             : between<std::uint64_t>(1, 1ULL << between(0U, 36U));
    }
    Launch launch;
    RC_PRE(Plan(declared, policy, limits).launch(size, launch) == Refusal::none);
    RC_ASSERT(launch.block.volume() <= limits.max_threads);
    RC_ASSERT(launch.block.z <= 64U);
    RC_ASSERT(launch.shared_bytes <= limits.max_shared_bytes);
    RC_ASSERT(declared.block_limit == 0U || launch.blocks() <= declared.block_limit);
    for (unsigned i = 0; i < 3; ++i) {
      RC_ASSERT(launch.grid[i] >= 1U);
      RC_ASSERT(launch.grid[i] <= (i == 0 ? 2'147'483'647U : 65'535U));
      const gridtune_axis& axis = declared.axes[i];
      if (axis.mapping != GRIDTUNE_UNMAPPED) {
        const Wide stride = Wide{launch.grid[i]} * takers(axis, launch.block, i) * axis.items;
        const bool fits = (axis.grid_stride != 0 ? size[i] - 1 + stride : stride - 1) <= max_index;
        const bool covers = axis.grid_stride != 0 || stride >= size[i];
        const Wide threads = Wide{launch.grid[i]} * launch.block.volume();
        const bool threads_fit =
            axis.mapping != GRIDTUNE_PER_WARP || threads - 1 + axis.grid_stride <= max_index;
        RC_ASSERT(fits && covers && threads_fit);
      }
    }
  }));
}

}  // namespace
}  // namespace gridtune
