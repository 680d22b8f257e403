// Which changes of a kernel's launch leave its results as they are. docs/proofs.md is the manual.
#pragma once

#include <array>
#include <span>
#include <string>

#include "client/ptx/proof/intervals.hpp"
#include "client/ptx/symbolic/execution.hpp"

namespace gridtune::ptx {

/// What holds along one axis, whatever is done along the others. Threads, warps or rows are
/// counted, as `Proof::unit` says.
struct AxisProof {
  bool is_read = false;  ///< the kernel's effects depend on the coordinates along it
  /// The block's side may change, if the total stays.
  bool any_block = false;
  /// The total may change too, if the old and the new one both reach `Proof::bound`.
  bool bounds_guard = false;
  bool any_grid = false;
  /// The effects depend on the total, as those of a grid-stride loop do.
  bool has_stride_loop = false;
};

/// Where the work along an axis ends, for one set of arguments.
struct Bound {
  std::uint64_t end = 0;         ///< from this index on, threads have no effect
  std::uint64_t most_total = 0;  ///< beyond this total, an index may wrap
};

class Proof {
 public:
  Unit unit = Unit::thread;
  std::array<AxisProof, 3> axes;
  /// The block's side along x must be a multiple of 32, and unless the unit is a warp, must stay.
  bool needs_whole_warps = false;
  std::uint32_t most_threads = max_block_threads;  ///< in a block
  std::uint32_t most_blocks = 0;                   ///< along an axis; 0 for CUDA's own limit
  /// Why the first of the three freedoms below that is not proved is not.
  std::optional<Obstacle> obstacle;

  /// These are of all axes together, in threads.
  [[nodiscard]] bool any_block() const;
  [[nodiscard]] bool bounds_guard() const { return holds_where_read(&AxisProof::bounds_guard); }
  [[nodiscard]] bool any_grid() const { return holds_where_read(&AxisProof::any_grid); }

  /// The largest total along an axis that `any_block` covers.
  [[nodiscard]] std::uint64_t most_total(unsigned axis) const;
  /// Returns nothing unless the axis has a guard, and these arguments give it a bound. The search
  /// is quickest if that is `near` the one of similar arguments.
  [[nodiscard]] std::optional<Bound> bound(unsigned axis, Arguments arguments,
                                           const Bound& near = {}) const;

  /// Whether another call's bound holds for these arguments too, and ends at most `slack` too late.
  [[nodiscard]] bool keeps(unsigned axis, Arguments arguments, const Bound& bound,
                           std::uint64_t slack) const;

  /// What the proof rests on, and the conditions on each index under which a thread has effects.
  Execution execution;
  std::array<Intervals, 3> guards;
  /// Functions of each index that the proof takes not to wrap.
  std::array<Intervals, 3> widened_indices;

 private:
  [[nodiscard]] bool holds_where_read(bool AxisProof::* freedom) const;
};

/// What rules out any proof and any rewrite, whatever the kernel's instructions are.
std::optional<Obstacle> obstacle_in_declaration(const Module& module, const Function& kernel);

/// Whatever is not understood ends the proof. It assumes that the kernel has no data race, and
/// that its signed index arithmetic does not overflow.
Proof prove(const Module& module, const Function& kernel);

/// "it uses shared memory (blur.cu:12)".
std::string reason_text(const Obstacle& obstacle, const Module& module, const Function& kernel);

}  // namespace gridtune::ptx
