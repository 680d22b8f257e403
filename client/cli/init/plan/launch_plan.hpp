// The axes and the contract under which gridtune's default launch is the program's own.
#pragma once

#include <gridtune/contract.h>

#include "client/cli/init/dry_run/dry_run.hpp"
#include "client/cli/init/plan/kernel_call.hpp"

namespace gridtune::cli {

struct AxisPlan {
  gridtune_mapping mapping = GRIDTUNE_UNMAPPED;
  unsigned side = 0;  ///< of the block, if the axis is mapped to threads
  std::uint32_t items = 1;
  Monomial length;
  /// The factor of `length` that changes with the size. With none, there is one size.
  std::optional<std::size_t> variable;
  /// It stands for the blocks along this axis, if their number is not known.
  std::optional<std::size_t> unknown_blocks;
  bool strides = false;
  bool is_guarded = false;  ///< proved: more threads do no harm
  bool block_divides = false;
  bool follows_host = false;  ///< the host's grid is this axis's own, but for `default_cap`

  /// The values of `variable` for which all of the draft holds. 0 stands for no limit.
  std::int64_t least = 0;
  std::int64_t most = 0;
  std::int64_t multiple = 1;

  [[nodiscard]] bool is_frozen() const { return !variable || (most != 0 && least == most); }
  /// The length that one block covers; 0 if the axis is not mapped.
  [[nodiscard]] std::int64_t span(Dim3 block) const;
};

struct BlockChoice {
  Dim3 block;
  Point values;  ///< with which the host launches it
};

struct LaunchPlan {
  std::array<AxisPlan, 3> axes;
  /// The first is the usual block. The others are the program's too, or else some that the proof
  /// allows, on which the draft is checked.
  std::vector<BlockChoice> blocks;
  std::array<bool, 3> free_sides{};  ///< proved
  bool knows_block = false;
  bool knows_grid = false;
  bool knows_a_size = false;  ///< at which the host code and a dry run accept the call
  std::optional<std::size_t> block_variable;  ///< that the program takes its blocks from
  std::uint32_t default_cap = 0;
  std::uint32_t default_grid = 0;
  /// The variables that the draft holds for only at their usual values.
  VariableSet pinned;

  [[nodiscard]] bool is_proved() const { return free_sides != std::array<bool, 3>{}; }
  /// Whether a variable is in the length of any axis.
  [[nodiscard]] bool has_factor(std::size_t variable) const;
  /// With an exact grid. Returns nothing past CUDA's limits.
  [[nodiscard]] std::optional<Launch> launch(const Point& point, Dim3 block) const;
  [[nodiscard]] bool agrees_with_host(KernelCall& call, unsigned axis, const Point& point,
                                      Dim3 block) const;
  /// The least value of an axis's variable whose length is a multiple of the usual block's span.
  [[nodiscard]] std::int64_t whole_step(unsigned axis, const Point& point) const;
  /// Leaves one size on the axis.
  void freeze(unsigned axis, const Point& usual);
};

}  // namespace gridtune::cli
