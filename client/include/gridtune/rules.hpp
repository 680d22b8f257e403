// What a contract means: its usual values, the blocks it allows, and its default policy.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <optional>
#include <vector>

#include <gridtune/contract.hpp>

namespace gridtune {

/// What the device and the compiled function add to a contract.
struct Limits {
  std::uint32_t sm_count = 1;
  std::uint32_t max_threads = max_block_threads;
  std::uint32_t max_shared_bytes = 48 * 1024;  ///< dynamic, after the opt-in
};

constexpr bool uses_mapping(const Contract& contract, gridtune_mapping mapping) {
  for (unsigned axis = 0; axis < contract.dimensions; ++axis) {
    if (contract.axes[axis].mapping == mapping) {
      return true;
    }
  }
  return false;
}

constexpr bool may_cap_grid(const Contract& contract) {
  return (contract.axes[0].grid_stride | contract.axes[1].grid_stride |
          contract.axes[2].grid_stride) != 0;
}

constexpr bool lists_blocks(const Contract& contract) { return contract.listed_blocks[0].x != 0; }

namespace detail {

template <class T>
constexpr void fill_in(T& field, T usual) {
  field = field == 0 ? usual : field;
}

/// C's `{256}` is a block of 256x1x1.
constexpr void fill_in_sides(gridtune_dim3& block) {
  if (block.x != 0) {
    fill_in(block.y, 1U);
    fill_in(block.z, 1U);
  }
}

/// A side of the block is 1 unless the work or a block that the contract names gives it a use.
constexpr bool side_is_free(const Contract& contract, unsigned axis) {
  bool free = axis == 0 || contract.block_sides[axis].min > 1 ||
              Dim3{contract.default_launch.block}[axis] > 1 ||
              (axis == 1 && uses_mapping(contract, GRIDTUNE_PER_BLOCK_ROW)) ||
              contract.axes[axis].mapping == GRIDTUNE_PER_THREAD;
  for (const Dim3 block : contract.listed_blocks) {
    free = free || block[axis] > 1;
  }
  return free;
}

}  // namespace detail

/// Replaces every zero by the value that it stands for, so that equal promises are equal data.
/// Everything below, and `Plan`, takes a completed contract.
constexpr Contract complete(Contract contract) {
  using detail::fill_in;
  contract.dimensions = std::clamp(contract.dimensions, 1U, 3U);
  detail::fill_in_sides(contract.default_launch.block);
  for (gridtune_dim3& block : contract.listed_blocks) {
    detail::fill_in_sides(block);
  }
  for (unsigned i = 0; i < 3; ++i) {
    gridtune_axis& axis = contract.axes[i];
    if (i >= contract.dimensions) {
      axis = {GRIDTUNE_UNMAPPED, 1, 0, 0, 1, 1, 1};
    }
    const bool mapped = axis.mapping != GRIDTUNE_UNMAPPED;
    axis.grid_stride = mapped && axis.grid_stride != 0 ? 1 : 0;
    axis.block_divides = mapped && axis.block_divides != 0 ? 1 : 0;
    fill_in(axis.items, 1U);
    fill_in(axis.max_size, max_extent);
    fill_in(axis.size_multiple, std::uint64_t{1});
  }
  for (unsigned i = 0; i < 3; ++i) {
    const std::uint32_t longest = i == 2 ? max_block_depth : max_block_threads;
    gridtune_bounds& side = contract.block_sides[i];
    fill_in(side.max, detail::side_is_free(contract, i) ? longest : 1U);
    fill_in(side.min, 1U);
    fill_in(side.multiple, 1U);
    side.max = std::min(side.max, longest);
  }
  fill_in(contract.min_threads, 1U);
  fill_in(contract.max_threads, max_block_threads);
  contract.max_threads = std::min(contract.max_threads, max_block_threads);
  if (uses_mapping(contract, GRIDTUNE_PER_WARP)) {
    contract.flags |= GRIDTUNE_WHOLE_WARPS;
  }
  return contract;
}

constexpr bool allows_block(const Contract& contract, Dim3 block) {
  const bool powers_only = (contract.flags & GRIDTUNE_POWERS_OF_TWO) != 0;
  for (unsigned axis = 0; axis < 3; ++axis) {
    const gridtune_bounds& side = contract.block_sides[axis];
    const std::uint32_t n = block[axis];
    if (n < side.min || n > side.max || n % side.multiple != 0 ||
        (powers_only && (n & (n - 1)) != 0)) {
      return false;
    }
  }
  const std::uint64_t threads = block.volume();
  if (threads < contract.min_threads || threads > contract.max_threads ||
      ((contract.flags & GRIDTUNE_WHOLE_WARPS) != 0 && threads % warp_size != 0)) {
    return false;
  }
  bool listed = !lists_blocks(contract);
  for (const Dim3 entry : contract.listed_blocks) {
    listed = listed || entry == block;
  }
  return listed;
}

namespace detail {

/// Every length within the bounds, or only the ends and the doublings.
inline std::vector<std::uint32_t> side_lengths(const gridtune_bounds& side, bool every) {
  std::vector<std::uint32_t> lengths;
  for (std::uint32_t n = side.min; n <= side.max; ++n) {
    const std::uint32_t steps = n / side.multiple;
    if (n % side.multiple == 0 &&
        (every || lengths.empty() || n == side.max || (steps & (steps - 1)) == 0)) {
      lengths.push_back(n);
    }
  }
  return lengths;
}

inline std::vector<Dim3> allowed_shapes(const Contract& contract, std::uint32_t max_threads,
                                        bool every_length) {
  std::vector<Dim3> blocks;
  const auto widths = side_lengths(contract.block_sides[0], every_length);
  const auto heights = side_lengths(contract.block_sides[1], every_length);
  for (const std::uint32_t z : side_lengths(contract.block_sides[2], every_length)) {
    for (const std::uint32_t y : heights) {
      for (auto x = widths.begin(); x != widths.end() && *x * y * z <= max_threads; ++x) {
        if (allows_block(contract, {*x, y, z})) {
          blocks.emplace_back(*x, y, z);
        }
      }
    }
  }
  return blocks;
}

}  // namespace detail

/// The allowed blocks that are worth a try: the contract's list, or else shapes of whole warps,
/// or else, where the bounds leave none of those, any shapes. Where several sides vary, they
/// multiply into so many shapes that each only doubles, unless that leaves none.
inline std::vector<Dim3> candidate_blocks(const Contract& contract, std::uint32_t max_threads) {
  std::vector<Dim3> blocks;
  if (lists_blocks(contract)) {
    for (const Dim3 block : contract.listed_blocks) {
      if (block.volume() <= max_threads && allows_block(contract, block)) {
        blocks.push_back(block);
      }
    }
    return blocks;
  }
  const auto& sides = contract.block_sides;
  if (std::count_if(std::begin(sides), std::end(sides),
                    [](const auto& side) { return side.min < side.max; }) > 1) {
    blocks = detail::allowed_shapes(contract, max_threads, false);
  }
  if (blocks.empty()) {
    blocks = detail::allowed_shapes(contract, max_threads, true);
  }
  const auto ragged = [](Dim3 block) { return block.volume() % warp_size != 0; };
  if (!std::all_of(blocks.begin(), blocks.end(), ragged)) {
    blocks.erase(std::remove_if(blocks.begin(), blocks.end(), ragged), blocks.end());
  }
  return blocks;
}

/// The declared default block, or the 256 threads that a programmer would write by habit.
constexpr Dim3 habitual_block(const Contract& contract) {
  if (contract.default_launch.block.x != 0) {
    return contract.default_launch.block;
  }
  if (contract.block_sides[2].max > 1) {
    return {8, 8, 4};
  }
  if (uses_mapping(contract, GRIDTUNE_PER_BLOCK_ROW)) {
    return {32, 8};
  }
  return contract.block_sides[1].max > 1 ? Dim3{16, 16} : Dim3{256};
}

/// The fallback and the baseline. If the contract or the function's own limit rules out the
/// habitual block, the allowed block nearest to it stands in; there may be none.
inline std::optional<Policy> default_policy(const Contract& contract, std::uint32_t max_threads) {
  Policy policy = Policy::from_c(contract.default_launch);
  const Dim3 wanted = habitual_block(contract);
  policy.block = wanted;
  if (wanted.volume() <= max_threads && allows_block(contract, wanted)) {
    return policy;
  }
  const auto distance = [wanted](Dim3 block) {
    const auto apart = [](std::uint64_t a, std::uint64_t b) {
      return std::abs(std::log2(static_cast<double>(a) / static_cast<double>(b)));
    };
    return (2 * apart(block.volume(), wanted.volume())) + apart(block.x, wanted.x) +
           apart(block.y, wanted.y);
  };
  const std::vector<Dim3> blocks = candidate_blocks(contract, max_threads);
  if (blocks.empty()) {
    return std::nullopt;
  }
  policy.block = *std::min_element(blocks.begin(), blocks.end(),
                                   [&](Dim3 a, Dim3 b) { return distance(a) < distance(b); });
  return policy;
}

namespace detail {

constexpr const char* default_grid_problem(const Contract& contract) {
  const gridtune_policy& launch = contract.default_launch;
  const Dim3 grid = launch.grid;
  if (launch.strategy > GRIDTUNE_FIXED_GRID) {
    return "its default launch has an unknown strategy";
  }
  if (launch.strategy == GRIDTUNE_EXACT) {
    return nullptr;
  }
  if (!(launch.blocks_per_sm > 0) && grid == Dim3{0, 0, 0}) {
    return "its default launch has a cap or a fixed grid of zero blocks";
  }
  bool strides = may_cap_grid(contract);
  for (unsigned axis = 0; axis < contract.dimensions; ++axis) {
    strides = strides && (grid[axis] == 0 || contract.axes[axis].grid_stride != 0);
  }
  return strides ? nullptr : "its default launch caps or fixes the grid without grid_stride()";
}

}  // namespace detail

/// Why no kernel could keep this contract, as the end of a sentence; null if one could.
inline const char* contract_problem(const Contract& contract) {
  for (const gridtune_axis& axis : contract.axes) {
    if (axis.mapping > GRIDTUNE_UNMAPPED) {
      return "an axis has an unknown work mapping";
    }
    if (axis.max_size > max_extent || axis.size_multiple > axis.max_size ||
        axis.max_size - axis.max_size % axis.size_multiple < axis.min_size) {
      return "no size is legal on one of its axes";
    }
  }
  if (contract.index_width > GRIDTUNE_INDEX_UINT32) {
    return "its index width is unknown";
  }
  if (contract.default_launch.block.x != 0 &&
      !allows_block(contract, contract.default_launch.block)) {
    return "its default block is not one of the blocks that it allows";
  }
  if (!default_policy(contract, max_block_threads)) {
    return "it allows no block (a block has at most 1024 threads, and 64 along z)";
  }
  return detail::default_grid_problem(contract);
}

}  // namespace gridtune
