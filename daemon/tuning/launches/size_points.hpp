// Which sizes a sweep tunes, and which range of sizes each one's winner may stand for.
#pragma once

#include <span>
#include <vector>

#include "daemon/tuning/measure/space.hpp"

namespace gridtune {

/// A size to tune.
struct SizePoint {
  Size size;
  SizeRange widest;     ///< the widest range that its winner may serve
  int refinements = 0;  ///< how many more times the gaps around it may be halved
};

/// The legal sizes at which each of some policies can launch.
class SizeGrid {
 public:
  SizeGrid(const KernelOnDevice& kernel, std::span<const Policy> policies);

  [[nodiscard]] std::uint64_t step(unsigned axis) const { return step_[axis]; }
  /// The least such size that is not below `size` on any axis.
  [[nodiscard]] Size up(const Size& size) const;
  /// `range` shrunk to such sizes. `inside` is one, and stays inside.
  [[nodiscard]] SizeRange within(const SizeRange& range, const Size& inside) const;

 private:
  const Contract* contract_;
  Size step_;
};

/// Covers the kernel's declared range, smallest first, doubling along each axis where that gives
/// few enough points.
std::vector<SizePoint> points_across_range(const KernelOnDevice& kernel);

/// Just these sizes, smallest first. Each may serve from half to twice its elements, but not past
/// the declared range.
std::vector<SizePoint> points_at(const KernelOnDevice& kernel, std::vector<Size> sizes);

/// At `sizes`, or else at those that the kernel lists, or else across its declared range.
std::vector<SizePoint> planned_sizes(const KernelOnDevice& kernel, const std::vector<Size>& sizes);

/// Moves the sides of `range` that meet at `corner` in to `size`.
void shrink_range(SizeRange& range, const Size& corner, const Size& size);

/// A point at a corner of `parent`'s widest range, whose own is half as wide.
SizePoint refinement(const KernelOnDevice& kernel, const SizePoint& parent, const Size& corner);

/// The distinct corners: the two ends, for one axis.
std::vector<Size> corners_of(const SizeRange& range);

/// Halfway by ratio, rounded down.
std::uint64_t midway(std::uint64_t a, std::uint64_t b);

}  // namespace gridtune
