// Declares a kernel's contract, once, for both its plugin and the application:
//
//   inline constexpr auto saxpy_contract = gridtune::contract("saxpy").grid_stride();
#pragma once

#include <cstdint>
#include <initializer_list>
#include <stdexcept>

#include <gridtune/formula.hpp>
#include <gridtune/geometry.hpp>

namespace gridtune {

/// How one axis of the size is shared out, and which extents are legal on it.
class Axis {
  // First, since clang instantiates it for the members below only if it has been defined.
  template <class T>
  [[nodiscard]] constexpr Axis with(T gridtune_axis::* field, T value) const {
    Axis changed = *this;
    changed.axis_.*field = value;
    return changed;
  }

 public:
  constexpr Axis(gridtune_mapping mapping, std::uint32_t items) {
    axis_.mapping = mapping;
    axis_.items = items;
  }

  /// The kernel loops over this axis in strides of the grid, so the grid may be capped.
  [[nodiscard]] constexpr Axis grid_stride() const { return with(&gridtune_axis::grid_stride, 1U); }
  /// The kernel has no bounds guard on this axis: work per block must divide the extent.
  [[nodiscard]] constexpr Axis block_divides() const {
    return with(&gridtune_axis::block_divides, 1U);
  }
  [[nodiscard]] constexpr Axis at_least(std::uint64_t n) const {
    return with(&gridtune_axis::min_size, n);
  }
  [[nodiscard]] constexpr Axis at_most(std::uint64_t n) const {
    return with(&gridtune_axis::max_size, n);
  }
  [[nodiscard]] constexpr Axis multiple_of(std::uint64_t n) const {
    return with(&gridtune_axis::size_multiple, n);
  }

  [[nodiscard]] constexpr const gridtune_axis& to_c() const { return axis_; }

 private:
  gridtune_axis axis_{};
};

constexpr Axis per_thread(std::uint32_t items = 1) { return {GRIDTUNE_PER_THREAD, items}; }
constexpr Axis per_warp(std::uint32_t items = 1) { return {GRIDTUNE_PER_WARP, items}; }
constexpr Axis per_block_row(std::uint32_t items = 1) { return {GRIDTUNE_PER_BLOCK_ROW, items}; }
constexpr Axis per_block(std::uint32_t items = 1) { return {GRIDTUNE_PER_BLOCK, items}; }
constexpr Axis unmapped(std::uint32_t blocks = 1) { return {GRIDTUNE_UNMAPPED, blocks}; }

/// The type in which the kernel computes its indices and strides.
enum class Index : std::uint8_t {
  wide = GRIDTUNE_INDEX_64,
  int32 = GRIDTUNE_INDEX_INT32,
  uint32 = GRIDTUNE_INDEX_UINT32,
};

/// Each call returns a contract with one more promise in it. docs/contracts.md explains them.
struct Contract : gridtune_contract {
  constexpr Contract() : gridtune_contract{} {
    struct_size = sizeof(gridtune_contract);
    dimensions = 1;
  }
  constexpr Contract(const gridtune_contract& contract) : gridtune_contract(contract) {}

  /// The size's axes, x first. Without this, there is one, with an item per thread.
  template <class... More>
  [[nodiscard]] constexpr Contract work(Axis x, More... more) const {
    static_assert(sizeof...(More) < 3, "a size has one to three axes");
    Contract changed = *this;
    changed.dimensions = 0;
    for (const Axis& axis : {x, more...}) {
      gridtune_axis& slot = changed.axes[changed.dimensions++];
      const std::uint32_t strided = slot.grid_stride;
      slot = axis.to_c();
      slot.grid_stride |= strided;
    }
    return changed;
  }

  /// The kernel has a grid-stride loop on every mapped axis.
  [[nodiscard]] constexpr Contract grid_stride() const {
    Contract changed = *this;
    for (gridtune_axis& axis : changed.axes) {
      axis.grid_stride = 1;
    }
    return changed;
  }

  [[nodiscard]] constexpr Contract block_x(std::uint32_t min, std::uint32_t max,
                                           std::uint32_t multiple = 1) const {
    return with_side(0, {min, max, multiple});
  }
  [[nodiscard]] constexpr Contract block_y(std::uint32_t min, std::uint32_t max,
                                           std::uint32_t multiple = 1) const {
    return with_side(1, {min, max, multiple});
  }
  [[nodiscard]] constexpr Contract block_z(std::uint32_t min, std::uint32_t max,
                                           std::uint32_t multiple = 1) const {
    return with_side(2, {min, max, multiple});
  }
  [[nodiscard]] constexpr Contract threads(std::uint32_t min, std::uint32_t max) const {
    return with(&Contract::min_threads, min).with(&Contract::max_threads, max);
  }
  [[nodiscard]] constexpr Contract whole_warps() const {
    return with(&Contract::flags, flags | GRIDTUNE_WHOLE_WARPS);
  }
  [[nodiscard]] constexpr Contract powers_of_two() const {
    return with(&Contract::flags, flags | GRIDTUNE_POWERS_OF_TWO);
  }

  /// Only these blocks are allowed.
  [[nodiscard]] constexpr Contract blocks(std::initializer_list<Dim3> list) const {
    if (list.size() > GRIDTUNE_MAX_LISTED_BLOCKS) {
      throw std::length_error("a contract lists at most 32 blocks");
    }
    Contract changed = *this;
    const Dim3* next = list.begin();
    for (gridtune_dim3& slot : changed.listed_blocks) {
      slot = next != list.end() ? *next++ : Dim3{0, 0, 0};
    }
    return changed;
  }

  [[nodiscard]] constexpr Contract index(Index width) const {
    return with(&Contract::index_width, static_cast<std::uint32_t>(width));
  }

  [[nodiscard]] constexpr Contract shared_bytes(const Formula& bytes) const {
    Contract changed = *this;
    for (int i = 0; i < GRIDTUNE_MAX_TERMS; ++i) {
      changed.shared_terms[i] = bytes.term(i);
    }
    return changed;
  }

  /// No launch has more blocks than this. Required when a buffer's length depends on the grid.
  [[nodiscard]] constexpr Contract max_blocks(std::uint32_t limit) const {
    return with(&Contract::block_limit, limit);
  }

  /// Only launches whose output is identical to the default's are served.
  [[nodiscard]] constexpr Contract bit_exact() const {
    return with(&Contract::flags, flags | GRIDTUNE_BIT_EXACT);
  }

  /// The block that the application uses today, if it is not 256 threads (16x16, 8x8x4).
  [[nodiscard]] constexpr Contract default_block(Dim3 block) const {
    Contract changed = *this;
    changed.default_launch.block = block;
    return changed;
  }
  /// Today's grid is the exact one, but at most this.
  [[nodiscard]] constexpr Contract default_cap(std::uint32_t x, std::uint32_t y = 0,
                                               std::uint32_t z = 0) const {
    return with_default_grid(Strategy::grid_stride, 0, {x, y, z});
  }
  [[nodiscard]] constexpr Contract default_cap_per_sm(double blocks_per_sm) const {
    return with_default_grid(Strategy::grid_stride, blocks_per_sm, {0, 0, 0});
  }
  /// Today's grid is this, whatever the size.
  [[nodiscard]] constexpr Contract default_grid(std::uint32_t x, std::uint32_t y = 0,
                                                std::uint32_t z = 0) const {
    return with_default_grid(Strategy::fixed_grid, 0, {x, y, z});
  }
  [[nodiscard]] constexpr Contract default_grid_per_sm(double blocks_per_sm) const {
    return with_default_grid(Strategy::fixed_grid, blocks_per_sm, {0, 0, 0});
  }

 private:
  [[nodiscard]] constexpr Contract with(std::uint32_t gridtune_contract::* field,
                                        std::uint32_t value) const {
    Contract changed = *this;
    changed.*field = value;
    return changed;
  }
  [[nodiscard]] constexpr Contract with_side(unsigned axis, gridtune_bounds bounds) const {
    Contract changed = *this;
    changed.block_sides[axis] = bounds;
    return changed;
  }
  [[nodiscard]] constexpr Contract with_default_grid(Strategy strategy, double blocks_per_sm,
                                                     Dim3 grid) const {
    Contract changed = *this;
    changed.default_launch = Policy{default_launch.block, strategy, blocks_per_sm, grid}.to_c();
    return changed;
  }
};

/// Put a data type or a mode that affects speed into the name: "gemv/half".
constexpr Contract contract(const char* name) {
  Contract named;
  named.name = name;
  return named;
}

}  // namespace gridtune
