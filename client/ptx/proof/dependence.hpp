// Which of a thread's coordinates reach its effects.
#pragma once

#include <array>

#include "client/ptx/symbolic/execution.hpp"

namespace gridtune::ptx {

/// For each axis, the first use of each kind.
struct Dependence {
  std::array<bool, 3> on_any{};
  std::array<std::optional<Place>, 3> on_total;
  /// Of a coordinate outside the global index and the total.
  std::array<std::optional<Obstacle>, 3> on_shape;
  /// Why the shape along x would count, were it not for the closed forms of a grid-stride loop.
  std::optional<Obstacle> on_shape_without_stride_loop;
};

/// Every event counts, with its condition, and so does the condition of every loop.
/// A loop may step threadIdx and add the block's first index in each pass, so where the shape
/// reaches an effect through a loop along x, its closed forms are tried too.
Dependence find_dependence(const Execution& execution);

constexpr char axis_letter(unsigned axis) { return static_cast<char>('x' + axis); }

}  // namespace gridtune::ptx
