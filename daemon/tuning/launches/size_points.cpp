#include "daemon/tuning/launches/size_points.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <tuple>

namespace gridtune {
namespace {

// A point takes some tens of milliseconds, so this keeps a kernel of several axes to a few seconds.
constexpr std::size_t most_points = 64;
// Each level halves the gap between sizes, and two leave a ratio of about 1.2.
constexpr int refinement_depth = 2;
// Scaling stops here, safely below the largest extent.
constexpr double largest_extent = 0x1p62;

std::uint64_t scaled(std::uint64_t n, double factor) {
  return static_cast<std::uint64_t>(
      std::clamp(static_cast<double>(n) * factor, 1.0, largest_extent));
}

bool smaller(const Size& a, const Size& b) {
  return std::tuple{elements(a), a.x, a.y, a.z} < std::tuple{elements(b), b.x, b.y, b.z};
}

/// The extents of the points along one axis.
std::vector<std::uint64_t> extents(const SizeGrid& grid, const SizeRange& range, unsigned axis,
                                   double factor) {
  std::vector<std::uint64_t> list{range.min[axis]};
  while (list.back() < range.max[axis]) {
    Size next = range.min;
    next[axis] = std::max(scaled(list.back(), factor), list.back() + 1);
    // A last step that would be tiny is merged into the one before it.
    const bool last = static_cast<double>(next[axis]) * 1.25 >
                      std::min(static_cast<double>(range.max[axis]), largest_extent);
    list.push_back(last ? range.max[axis] : std::min(grid.up(next)[axis], range.max[axis]));
  }
  return list;
}

SizeRange around(const KernelOnDevice& kernel, const Size& size,
                 const std::array<double, 3>& factors) {
  const SizeRange& declared = kernel.spec().range;
  SizeRange widest{size, size};
  for (unsigned axis = 0; axis < kernel.contract().dimensions; ++axis) {
    const std::uint64_t n = size[axis];
    widest.min[axis] = std::min(n, std::max(scaled(n, 1 / factors[axis]) + 1, declared.min[axis]));
    widest.max[axis] = std::max(n, std::min(scaled(n, factors[axis]), declared.max[axis]));
  }
  return widest;
}

SizeGrid default_grid(const KernelOnDevice& kernel) {
  return {kernel, std::span{&kernel.default_policy(), 1}};
}

}  // namespace

std::uint64_t midway(std::uint64_t a, std::uint64_t b) {
  const double mean = std::sqrt(static_cast<double>(a)) * std::sqrt(static_cast<double>(b));
  return std::clamp(static_cast<std::uint64_t>(mean + 1e-6), std::min(a, b), std::max(a, b));
}

SizeGrid::SizeGrid(const KernelOnDevice& kernel, std::span<const Policy> policies)
    : contract_(&kernel.contract()) {
  for (unsigned axis = 0; axis < 3; ++axis) {
    step_[axis] = contract_->axes[axis].size_multiple;
    for (const Policy& policy : policies) {
      if (contract_->axes[axis].block_divides != 0) {
        step_[axis] = std::lcm(step_[axis], work_per_block(*contract_, policy.block, axis));
      }
    }
  }
}

Size SizeGrid::up(const Size& size) const {
  Size rounded;
  for (unsigned axis = 0; axis < 3; ++axis) {
    const auto n = std::max<std::uint64_t>({size[axis], contract_->axes[axis].min_size, 1});
    rounded[axis] = (((n - 1) / step_[axis]) + 1) * step_[axis];
  }
  return rounded;
}

SizeRange SizeGrid::within(const SizeRange& range, const Size& inside) const {
  SizeRange inner{up(range.min), range.max};
  for (unsigned axis = 0; axis < 3; ++axis) {
    const std::uint64_t most = std::min(range.max[axis], contract_->axes[axis].max_size);
    inner.min[axis] = std::min(inner.min[axis], inside[axis]);
    inner.max[axis] = std::max(most - (most % step_[axis]), inside[axis]);
  }
  return inner;
}

std::vector<SizePoint> points_across_range(const KernelOnDevice& kernel) {
  const SizeGrid grid = default_grid(kernel);
  const SizeRange& declared = kernel.spec().range;
  const SizeRange range = grid.within(declared, grid.up(declared.min));
  std::array<std::vector<std::uint64_t>, 3> axes;
  double factor = 2;
  do {
    for (unsigned axis = 0; axis < 3; ++axis) {
      axes[axis] = extents(grid, range, axis, factor);
    }
    factor *= 2;
  } while (axes[0].size() * axes[1].size() * axes[2].size() > most_points);

  std::vector<SizePoint> points(axes[0].size() * axes[1].size() * axes[2].size());
  for (std::size_t n = 0; n < points.size(); ++n) {
    SizePoint& point = points[n];
    point.refinements = refinement_depth;
    std::size_t rest = n;
    for (unsigned axis = 0; axis < 3; ++axis) {
      const auto& list = axes[axis];
      const std::size_t i = rest % list.size();
      rest /= list.size();
      point.size[axis] = list[i];
      point.widest.min[axis] =
          i > 0 ? std::min(midway(list[i - 1], list[i]) + 1, list[i]) : list[i];
      point.widest.max[axis] = i + 1 < list.size() ? midway(list[i], list[i + 1]) : list[i];
    }
  }
  std::sort(points.begin(), points.end(),
            [](const SizePoint& a, const SizePoint& b) { return smaller(a.size, b.size); });
  return points;
}

std::vector<SizePoint> points_at(const KernelOnDevice& kernel, std::vector<Size> sizes) {
  std::sort(sizes.begin(), sizes.end(), smaller);
  sizes.erase(std::unique(sizes.begin(), sizes.end()), sizes.end());
  const std::uint32_t dimensions = kernel.contract().dimensions;
  const double factor = std::pow(2.0, 1.0 / dimensions);
  std::vector<SizePoint> points;
  for (const Size& size : sizes) {
    SizePoint point{size, around(kernel, size, {factor, factor, factor})};
    if (dimensions == 1 && !points.empty()) {
      const std::uint64_t border = midway(points.back().size.x, size.x);
      points.back().widest.max.x = std::min(points.back().widest.max.x, border);
      point.widest.min.x = std::clamp(border + 1, point.widest.min.x, size.x);
    }
    points.push_back(point);
  }
  return points;
}

std::vector<SizePoint> planned_sizes(const KernelOnDevice& kernel, const std::vector<Size>& sizes) {
  const std::vector<Size>& listed = sizes.empty() ? kernel.spec().sizes : sizes;
  return listed.empty() ? points_across_range(kernel) : points_at(kernel, listed);
}

void shrink_range(SizeRange& range, const Size& corner, const Size& size) {
  for (unsigned axis = 0; axis < 3; ++axis) {
    (corner[axis] < size[axis] ? range.min : range.max)[axis] = size[axis];
  }
}

SizePoint refinement(const KernelOnDevice& kernel, const SizePoint& parent, const Size& corner) {
  std::array<double, 3> factors{};
  for (unsigned axis = 0; axis < 3; ++axis) {
    const Size extent{parent.size[axis]};
    factors[axis] = std::sqrt(std::max(size_distance(extent, parent.widest.min[axis]),
                                       size_distance(extent, parent.widest.max[axis])));
  }
  return {corner, around(kernel, corner, factors), parent.refinements - 1};
}

std::vector<Size> corners_of(const SizeRange& range) {
  std::vector<Size> corners;
  for (unsigned sides = 0; sides < 8; ++sides) {
    Size corner;
    for (unsigned axis = 0; axis < 3; ++axis) {
      corner[axis] = ((sides >> axis) & 1U) != 0 ? range.max[axis] : range.min[axis];
    }
    if (std::find(corners.begin(), corners.end(), corner) == corners.end()) {
      corners.push_back(corner);
    }
  }
  return corners;
}

}  // namespace gridtune
