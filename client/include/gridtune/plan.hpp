// Launch arithmetic: contract, policy, limits and size in; a launch or a refusal out.
// The tuner and every client use this one implementation.
#pragma once

#include <algorithm>
#include <cstdint>

#include <gridtune/rules.hpp>

namespace gridtune {

enum class Refusal : std::uint8_t {
  none,
  negative_size,
  illegal_size,
  block_not_allowed,
  too_many_threads,
  block_does_not_divide,
  int32_index,
  uint32_index,
  wide_index,
  grid_x_limit,
  grid_yz_limit,
  max_blocks,
  shared_memory,
};

constexpr const char* describe(Refusal refusal) {
  switch (refusal) {
    case Refusal::none:
      return "no refusal";
    case Refusal::negative_size:
      return "the size is negative, or above the limit of 2^63-1";
    case Refusal::illegal_size:
      return "the size is not one of the contract's legal sizes";
    case Refusal::block_not_allowed:
      return "the contract does not allow the block";
    case Refusal::too_many_threads:
      return "the block has more threads than the function can launch";
    case Refusal::block_does_not_divide:
      return "the work per block does not divide the size, as the contract requires";
    case Refusal::int32_index:
      return "an index or a stride would pass the limit of the kernel's int32 index, 2^31-1";
    case Refusal::uint32_index:
      return "an index or a stride would pass the limit of the kernel's uint32 index, 2^32-1";
    case Refusal::wide_index:
      return "an index or a stride would pass the limit of a 64-bit index, 2^63-1";
    case Refusal::grid_x_limit:
      return "the grid would pass the limit of 2^31-1 blocks along x, with no grid-stride loop";
    case Refusal::grid_yz_limit:
      return "the grid would pass the limit of 65535 blocks along y or z, with no grid-stride loop";
    case Refusal::max_blocks:
      return "the grid would pass the contract's max_blocks, with no grid-stride loop";
    case Refusal::shared_memory:
      return "the dynamic shared memory would pass the device's limit";
  }
  return "an unknown refusal";
}

/// The items of `axis` that one block handles in one stride; 0 if the axis is not mapped.
constexpr std::uint64_t work_per_block(const Contract& contract, Dim3 block, unsigned axis) {
  const std::uint64_t items = contract.axes[axis].items;
  switch (contract.axes[axis].mapping) {
    case GRIDTUNE_PER_THREAD:
      return items * block[axis];
    case GRIDTUNE_PER_WARP:
      return items * (block.volume() / warp_size);
    case GRIDTUNE_PER_BLOCK_ROW:
      return items * block.y;
    case GRIDTUNE_PER_BLOCK:
      return items;
    default:
      return 0;
  }
}

/// The extents at which an axis of the grid is only a rounded-up quotient between two bounds: those
/// that are far from every limit, and need no test of divisibility.
struct PlainAxis {
  std::uint64_t first = 0;
  std::uint64_t count = 0;
  std::uint64_t reciprocal = 0;  // (2^64 - 1) / work
  std::uint32_t least_blocks = 0;
  std::uint32_t most_blocks = 0;

  [[nodiscard]] constexpr bool holds(std::uint64_t n) const { return n - first < count; }

  /// The product falls short of n / work by at most 1 / work, while n * work is below 2^64.
  [[nodiscard]] constexpr std::uint32_t blocks(std::uint64_t n) const {
    const auto below = static_cast<std::uint64_t>((__uint128_t{n} * reciprocal) >> 64U);
    const std::uint64_t raised = std::max<std::uint64_t>(below + 1, least_blocks);
    return static_cast<std::uint32_t>(std::min<std::uint64_t>(raised, most_blocks));
  }
};

/// A policy with everything that does not depend on the size worked out ahead.
class Plan {
 public:
  /// `contract` is a completed one, and outlives the plan.
  constexpr Plan(const Contract& contract, const Policy& policy, const Limits& limits)
      : contract_(&contract),
        block_(policy.block),
        max_shared_bytes_(limits.max_shared_bytes),
        fixed_grid_(policy.strategy == Strategy::fixed_grid),
        shared_varies_(shared_bytes_depend_on_size(contract)) {
    if (!allows_block(contract, block_)) {
      refusal_ = Refusal::block_not_allowed;
      return;
    }
    if (block_.volume() > limits.max_threads) {
      refusal_ = Refusal::too_many_threads;
      return;
    }
    shared_bytes_ = shared_bytes(contract, block_, {});
    choose_index_limit();
    choose_budget(policy, limits);
    for (unsigned axis = 0; axis < 3; ++axis) {
      plan_axis(axis, policy);
      plain_axes_[axis] = plain_part(axes_[axis]);
    }
  }

  [[nodiscard]] constexpr const PlainAxis& plain_axis(unsigned axis) const {
    return plain_axes_[axis];
  }
  /// The most blocks in a whole grid. One that is within it is left as its axes make it.
  [[nodiscard]] constexpr std::uint64_t budget() const { return budget_; }

  /// Sets `launch` and returns `Refusal::none`, or leaves `launch` alone and says why.
  constexpr Refusal launch(const Size& size, Launch& launch) const {
    if (refusal_ != Refusal::none) {
      return refusal_;
    }
    const auto& [x, y, z] = plain_axes_;
    Dim3 grid{x.blocks(size.x), y.blocks(size.y), z.blocks(size.z)};
    const bool plain = x.holds(size.x) && y.holds(size.y) && z.holds(size.z);
    if (const Refusal refusal = plain ? share_budget(grid) : cover_all(size, grid);
        refusal != Refusal::none) {
      return refuse_or_skip(refusal, size, launch);
    }
    const std::uint32_t shared =
        shared_varies_ ? shared_bytes(*contract_, block_, size) : shared_bytes_;
    if (shared > max_shared_bytes_) {
      return Refusal::shared_memory;
    }
    launch = {grid, block_, shared};
    return Refusal::none;
  }

 private:
  struct AxisPlan {
    std::uint64_t work = 0;
    std::uint32_t least_blocks = 1;  // all that an unmapped axis has
    std::uint64_t min_size = 0;
    std::uint64_t max_size = 0;
    std::uint64_t most_blocks = 0;  // a striding axis is cut to this; another is refused past it
    Refusal past_most = Refusal::none;
    bool strides = false;
    bool fixed = false;
    bool needs_remainder = false;
  };

  constexpr void choose_index_limit() {
    if (contract_->index_width == GRIDTUNE_INDEX_INT32) {
      max_index_ = INT32_MAX;
      past_index_ = Refusal::int32_index;
    } else if (contract_->index_width == GRIDTUNE_INDEX_UINT32) {
      max_index_ = UINT32_MAX;
      past_index_ = Refusal::uint32_index;
    }
  }

  constexpr void choose_budget(const Policy& policy, const Limits& limits) {
    if (policy.strategy != Strategy::exact && policy.blocks_per_sm > 0) {
      budget_ = static_cast<std::uint64_t>(
          std::clamp(policy.blocks_per_sm * limits.sm_count, 1.0, double{INT32_MAX}));
    }
    if (contract_->block_limit != 0) {
      budget_ = std::min<std::uint64_t>(budget_, contract_->block_limit);
    }
  }

  constexpr void plan_axis(unsigned index, const Policy& policy) {
    const gridtune_axis& declared = contract_->axes[index];
    AxisPlan& axis = axes_[index];
    axis.work = work_per_block(*contract_, block_, index);
    axis.least_blocks = axis.work != 0 ? 1 : declared.items;
    axis.min_size = std::max<std::uint64_t>(declared.min_size, axis.work != 0 ? 1 : 0);
    axis.max_size = std::min(declared.max_size, max_index_);
    axis.strides = declared.grid_stride != 0;
    axis.needs_remainder = declared.size_multiple > 1 || declared.block_divides != 0;
    axis.most_blocks = index == 0 ? INT32_MAX : UINT16_MAX;
    axis.past_most = index == 0 ? Refusal::grid_x_limit : Refusal::grid_yz_limit;
    const auto limit = [&axis](std::uint64_t blocks, Refusal reason) {
      if (blocks < axis.most_blocks) {
        axis.most_blocks = blocks;
        axis.past_most = reason;
      }
    };
    // A warp finds its item from the global thread index, which wraps before the item's does.
    // A loop also needs the number of threads, which is one more than the last index.
    const std::uint64_t threads = declared.mapping == GRIDTUNE_PER_WARP ? block_.volume() : 1;
    limit((max_index_ + (axis.strides ? 0 : 1)) / std::max(axis.work, threads), past_index_);
    if (contract_->block_limit != 0) {
      limit(contract_->block_limit, Refusal::max_blocks);
    }
    if (axis.strides) {
      const bool own_cap = policy.strategy != Strategy::exact && policy.grid[index] != 0 &&
                           !(policy.blocks_per_sm > 0);
      limit(own_cap ? policy.grid[index] : budget_, Refusal::none);
      axis.fixed = fixed_grid_ && (own_cap || policy.blocks_per_sm > 0);
    }
  }

  [[nodiscard]] constexpr PlainAxis plain_part(const AxisPlan& axis) const {
    if (axis.needs_remainder || axis.most_blocks < axis.least_blocks) {
      return {};
    }
    std::uint64_t last = axis.max_size;
    if (axis.work != 0) {
      const std::uint64_t widest = axis.most_blocks * axis.work;
      // A stride is at most the widest one and, unless the grid is fixed, less than n + work.
      const std::uint64_t with_room =
          std::max(max_index_ - widest, axis.fixed ? 0 : (max_index_ - axis.work) / 2);
      last = std::min({last, UINT64_MAX / axis.work, axis.strides ? with_room : widest});
    }
    const auto most = static_cast<std::uint32_t>(axis.most_blocks);
    return {axis.min_size, last >= axis.min_size ? last - axis.min_size + 1 : 0,
            axis.work != 0 ? UINT64_MAX / axis.work : 0, axis.fixed ? most : axis.least_blocks,
            most};
  }

  constexpr Refusal cover(unsigned index, std::uint64_t n, std::uint32_t& grid) const {
    const AxisPlan& axis = axes_[index];
    if (n < axis.min_size || n > axis.max_size) {
      return n > max_index_ && n <= contract_->axes[index].max_size ? past_index_
                                                                    : Refusal::illegal_size;
    }
    if (axis.needs_remainder) {
      if (n % contract_->axes[index].size_multiple != 0) {
        return Refusal::illegal_size;
      }
      if (contract_->axes[index].block_divides != 0 && n % axis.work != 0) {
        return Refusal::block_does_not_divide;
      }
    }
    std::uint64_t blocks = axis.work != 0 ? ((n - 1) / axis.work) + 1 : axis.least_blocks;
    if (axis.strides) {
      blocks = axis.fixed ? axis.most_blocks : std::min(blocks, axis.most_blocks);
      // The loop ends by adding one more stride to its last index, and that sum must fit too.
      const std::uint64_t room = max_index_ - (n - 1);
      if (blocks * axis.work > room) {
        blocks = room / axis.work;
      }
      if (blocks == 0) {
        return past_index_;
      }
    } else if (blocks > axis.most_blocks) {
      return axis.past_most;
    }
    grid = static_cast<std::uint32_t>(blocks);
    return Refusal::none;
  }

  constexpr Refusal cover_all(const Size& size, Dim3& grid) const {
    for (unsigned axis = 0; axis < 3; ++axis) {
      if (const Refusal refusal = cover(axis, size[axis], grid[axis]); refusal != Refusal::none) {
        return refusal;
      }
    }
    return share_budget(grid);
  }

  /// The axes that must be exact take their share of the budget first. The rest goes to x before
  /// y and z, which keeps neighbouring blocks on neighbouring memory.
  constexpr Refusal share_budget(Dim3& grid) const {
    if (grid.volume() <= budget_) {
      return Refusal::none;
    }
    const auto exact = [this](unsigned axis, std::uint64_t blocks) {
      return axes_[axis].strides ? 1 : blocks;
    };
    const std::uint64_t required = exact(0, grid.x) * exact(1, grid.y) * exact(2, grid.z);
    if (contract_->block_limit != 0 && required > contract_->block_limit) {
      return Refusal::max_blocks;
    }
    auto left = static_cast<std::uint32_t>(required < budget_ ? budget_ / required : 1);
    const auto take = [this, &left](unsigned axis, std::uint32_t& blocks) {
      if (axes_[axis].strides) {
        blocks = std::min(blocks, left);
        left /= blocks;
      }
    };
    take(0, grid.x);
    take(1, grid.y);
    take(2, grid.z);
    return Refusal::none;
  }

  /// Negative and empty sizes fail the range check in `cover`; they are told apart here.
  constexpr Refusal refuse_or_skip(Refusal refusal, const Size& size, Launch& launch) const {
    if (std::max({size.x, size.y, size.z}) > max_extent) {
      return Refusal::negative_size;
    }
    for (unsigned axis = 0; axis < 3; ++axis) {
      if (size[axis] == 0 && axes_[axis].work != 0) {
        launch = {{0, 0, 0}, block_, 0};
        return Refusal::none;
      }
    }
    return refusal;
  }

  const Contract* contract_;
  Dim3 block_;
  std::uint32_t shared_bytes_ = 0;
  std::uint32_t max_shared_bytes_;
  bool fixed_grid_;
  bool shared_varies_;
  Refusal refusal_ = Refusal::none;
  Refusal past_index_ = Refusal::wide_index;
  std::uint64_t max_index_ = max_extent;
  std::uint64_t budget_ = UINT64_MAX;
  PlainAxis plain_axes_[3];
  AxisPlan axes_[3];
};

}  // namespace gridtune
