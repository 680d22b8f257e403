#include "size_index.hpp"

#include <cmath>
#include <utility>

namespace gridtune::client {
namespace {

// Bounds an index's memory, and the time of the query that builds it. A sweep's ladder needs a few
// hundred. Beyond it, every query searches.
constexpr double max_cells = 8192;

/// The lowest is served. A pin comes before any winner that a sweep may add near it.
std::pair<bool, double> rank(const TableWinner& winner, const Size& size) {
  return {!winner.pinned, size_distance(winner.size, size)};
}

/// The ends of the ranges, and the points halfway, by ratio, between winners that overlap.
std::vector<std::uint64_t> interval_ends(std::span<const TableWinner> winners, unsigned axis) {
  std::vector<std::uint64_t> ends{UINT64_MAX};
  std::vector<const TableWinner*> by_size;
  for (const TableWinner& winner : winners) {
    ends.push_back(winner.range.min[axis] - 1);
    ends.push_back(winner.range.max[axis]);
    by_size.push_back(&winner);
  }
  std::ranges::sort(by_size, {}, [axis](const TableWinner* winner) { return winner->size[axis]; });
  for (std::size_t i = 1; i < by_size.size(); ++i) {
    const TableWinner& lower = *by_size[i - 1];
    const TableWinner& upper = *by_size[i];
    if (lower.size[axis] < upper.size[axis] && lower.range.max[axis] >= upper.range.min[axis]) {
      const long double product = static_cast<long double>(lower.size[axis]) * upper.size[axis];
      ends.push_back(static_cast<std::uint64_t>(std::sqrt(product)));
    }
  }
  std::ranges::sort(ends);
  ends.erase(std::unique(ends.begin(), ends.end()), ends.end());
  return ends;
}

}  // namespace

SizeIndex::SizeIndex(std::span<const TableWinner> winners, unsigned dimensions)
    : winners_(winners), dimensions_(dimensions), owners_{contested} {
  std::array<std::vector<std::uint64_t>, 3> ends;
  double cells = 1;
  for (unsigned axis = 0; axis < dimensions; ++axis) {
    ends[axis] = interval_ends(winners, axis);
    cells *= static_cast<double>(ends[axis].size());
  }
  if (cells > max_cells) {
    return;
  }
  for (unsigned axis = 0; axis < dimensions; ++axis) {
    axes_[axis] = Intervals{std::move(ends[axis])};
  }
  row_cells_ = axes_[0].count();
  layer_cells_ = row_cells_ * axes_[1].count();
  owners_.assign(static_cast<std::size_t>(cells), winners.size());
  for (std::uint32_t winner = 0; winner < winners.size(); ++winner) {
    claim_cells(winner);
  }
}

void SizeIndex::claim_cells(std::uint32_t winner) {
  const auto& [min, max] = winners_[winner].range;
  const auto& [xs, ys, zs] = axes_;
  for (std::size_t z = zs.find(min.z); z <= zs.find(max.z); ++z) {
    for (std::size_t y = ys.find(min.y); y <= ys.find(max.y); ++y) {
      for (std::size_t x = xs.find(min.x); x <= xs.find(max.x); ++x) {
        const SizeRange cell{{xs.least(x), ys.least(y), zs.least(z)},
                             {xs.greatest(x), ys.greatest(y), zs.greatest(z)}};
        std::uint32_t& owner = owners_[(z * layer_cells_) + (y * row_cells_) + x];
        owner = owner_of(cell, owner, winner);
      }
    }
  }
}

/// Along an axis, the ratio of two winners' distances only rises or only falls. So the one that is
/// nearer at every corner of a cell is nearer throughout.
std::uint32_t SizeIndex::owner_of(const SizeRange& cell, std::uint32_t holder,
                                  std::uint32_t claimant) const {
  if (holder == contested || holder == winners_.size()) {
    return holder == contested ? contested : claimant;
  }
  const unsigned corners = 1U << dimensions_;
  unsigned won = 0;
  for (unsigned corner = 0; corner < corners; ++corner) {
    Size size;
    for (unsigned axis = 0; axis < dimensions_; ++axis) {
      size[axis] = ((corner >> axis) & 1U) != 0 ? cell.max[axis] : cell.min[axis];
    }
    if (rank(winners_[claimant], size) < rank(winners_[holder], size)) {
      ++won;
    }
  }
  if (won == 0) {
    return holder;
  }
  return won == corners ? claimant : contested;
}

std::uint32_t SizeIndex::search(const Size& size) const {
  const std::uint32_t none = winners_.size();
  std::uint32_t best = none;
  for (std::uint32_t i = 0; i < none; ++i) {
    if (winners_[i].range.contains(size) &&
        (best == none || rank(winners_[i], size) < rank(winners_[best], size))) {
      best = i;
    }
  }
  return best;
}

}  // namespace gridtune::client
