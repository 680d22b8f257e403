// Sizes, block shapes, policies and launches as C++ values.
#pragma once

#include <cstdint>
#include <type_traits>

#include <gridtune/contract.h>

struct dim3;

namespace gridtune {

inline constexpr std::uint32_t warp_size = 32;
inline constexpr std::uint32_t max_block_threads = 1024;
inline constexpr std::uint32_t max_block_depth = 64;
inline constexpr std::uint64_t max_extent = INT64_MAX;

/// The extents of a problem. A negative number wraps above `max_extent`, and is refused there.
struct Size : gridtune_size {
  constexpr Size() : gridtune_size{1, 1, 1} {}
  constexpr Size(const gridtune_size& size) : gridtune_size(size) {}

  template <class X, class Y = int, class Z = int,
            class = std::enable_if_t<std::is_integral_v<X> && std::is_integral_v<Y> &&
                                     std::is_integral_v<Z>>>
  constexpr Size(X width, Y height = 1, Z depth = 1)
      : gridtune_size{static_cast<std::uint64_t>(width), static_cast<std::uint64_t>(height),
                      static_cast<std::uint64_t>(depth)} {}

  constexpr std::uint64_t& operator[](unsigned axis) { return axis == 0 ? x : (axis == 1 ? y : z); }
  constexpr std::uint64_t operator[](unsigned axis) const {
    return axis == 0 ? x : (axis == 1 ? y : z);
  }

  friend constexpr bool operator==(const Size& a, const Size& b) {
    return a.x == b.x && a.y == b.y && a.z == b.z;
  }
  friend constexpr bool operator!=(const Size& a, const Size& b) { return !(a == b); }
};

/// A grid or a block. It converts to CUDA's `dim3` without needing CUDA's headers.
struct Dim3 : gridtune_dim3 {
  constexpr Dim3(std::uint32_t width = 1, std::uint32_t height = 1, std::uint32_t depth = 1)
      : gridtune_dim3{width, height, depth} {}
  constexpr Dim3(const gridtune_dim3& dim) : gridtune_dim3(dim) {}

  template <class T, class = std::enable_if_t<std::is_same_v<T, ::dim3>>>
  constexpr operator T() const {
    return T{x, y, z};
  }

  constexpr std::uint32_t& operator[](unsigned axis) { return axis == 0 ? x : (axis == 1 ? y : z); }
  constexpr std::uint32_t operator[](unsigned axis) const {
    return axis == 0 ? x : (axis == 1 ? y : z);
  }
  [[nodiscard]] constexpr std::uint64_t volume() const { return std::uint64_t{x} * y * z; }

  friend constexpr bool operator==(const Dim3& a, const Dim3& b) {
    return a.x == b.x && a.y == b.y && a.z == b.z;
  }
  friend constexpr bool operator!=(const Dim3& a, const Dim3& b) { return !(a == b); }
};

struct Launch {
  Dim3 grid{0, 0, 0};
  Dim3 block;
  std::uint32_t shared_bytes = 0;

  static constexpr Launch from_c(const gridtune_launch& launch) {
    return {launch.grid, launch.block, launch.shared_bytes};
  }
  [[nodiscard]] constexpr gridtune_launch to_c() const { return {grid, block, shared_bytes}; }

  /// There is no work, and CUDA would reject the grid: skip the launch.
  [[nodiscard]] constexpr bool empty() const { return grid.x == 0; }
  [[nodiscard]] constexpr std::uint64_t blocks() const { return grid.volume(); }

  friend constexpr bool operator==(const Launch& a, const Launch& b) {
    return a.grid == b.grid && a.block == b.block && a.shared_bytes == b.shared_bytes;
  }
  friend constexpr bool operator!=(const Launch& a, const Launch& b) { return !(a == b); }
};

enum class Strategy : std::uint8_t {
  exact = GRIDTUNE_EXACT,
  grid_stride = GRIDTUNE_GRID_STRIDE,
  fixed_grid = GRIDTUNE_FIXED_GRID,
};

/// What is tuned and stored: it gives a launch for every size. See `gridtune_policy`.
struct Policy {
  Dim3 block;
  Strategy strategy = Strategy::exact;
  double blocks_per_sm = 0;
  Dim3 grid{0, 0, 0};

  static constexpr Policy exact(Dim3 block) { return {block}; }
  static constexpr Policy capped(Dim3 block, double blocks_per_sm) {
    return {block, Strategy::grid_stride, blocks_per_sm};
  }
  static constexpr Policy from_c(const gridtune_policy& policy) {
    return {policy.block, static_cast<Strategy>(policy.strategy), policy.blocks_per_sm,
            policy.grid};
  }
  [[nodiscard]] constexpr gridtune_policy to_c() const {
    return {block, static_cast<std::uint32_t>(strategy), blocks_per_sm, grid};
  }

  friend constexpr bool operator==(const Policy& a, const Policy& b) {
    return a.block == b.block && a.strategy == b.strategy && a.blocks_per_sm == b.blocks_per_sm &&
           a.grid == b.grid;
  }
  friend constexpr bool operator!=(const Policy& a, const Policy& b) { return !(a == b); }
};

}  // namespace gridtune
