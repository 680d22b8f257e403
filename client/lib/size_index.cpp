#include "client/lib/size_index.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace gridtune::client {
namespace {

// A sweep's sizes need a few hundred cells. These bound a grid's memory, the time of the query
// that builds it, and the time of a lookup, which the tree beats beyond that many steps.
constexpr double max_cells = 8192;
constexpr double max_claims = 4 * max_cells;
constexpr std::size_t max_steps = 64;

/// Whether rounding alone may decide which of two winners is nearer, here and at sizes nearby.
bool rounding_decides(const TableWinner& a, const TableWinner& b, const Size& size) {
  constexpr double rounding = 1e-14;  // four times what the two distances can gather
  const double ratio = size_distance(a.size, size) / size_distance(b.size, size);
  const auto differs = [&](unsigned axis) {
    return size_distance(a.size[axis], size[axis]) != size_distance(b.size[axis], size[axis]);
  };
  return a.pinned == b.pinned && std::abs(ratio - 1) < rounding &&
         (differs(0) || differs(1) || differs(2));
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
    : winners_(winners), dimensions_(dimensions), owners_{ambiguous} {
  make_grid();
  if (std::ranges::find(owners_, ambiguous) == owners_.end()) {
    return;
  }
  for (std::size_t first = 0; first < winners.size(); first += SizeTree::max_winners) {
    const std::size_t count = std::min(winners.size() - first, SizeTree::max_winners);
    trees_.emplace_back(winners.subspan(first, count), dimensions);
  }
}

void SizeIndex::make_grid() {
  std::array<Intervals, 3> axes;
  double cells = 1;
  for (unsigned axis = 0; axis < dimensions_; ++axis) {
    std::vector<std::uint64_t> ends = interval_ends(winners_, axis);
    cells *= static_cast<double>(ends.size());
    if (cells > max_cells) {
      return;
    }
    axes[axis] = Intervals{std::move(ends)};
    if (axes[axis].most_steps() > max_steps) {
      return;
    }
  }
  double claims = 0;
  for (const TableWinner& winner : winners_) {
    double own = 1;
    for (unsigned axis = 0; axis < dimensions_; ++axis) {
      own *= 1 + static_cast<double>(axes[axis].find(winner.range.max[axis])) -
             static_cast<double>(axes[axis].find(winner.range.min[axis]));
    }
    claims += std::abs(own);
  }
  if (claims > max_claims) {
    return;
  }
  axes_ = std::move(axes);
  row_cells_ = axes_[0].count();
  layer_cells_ = row_cells_ * axes_[1].count();
  owners_.assign(static_cast<std::size_t>(cells), winners_.size());
  for (std::uint32_t winner = 0; winner < winners_.size(); ++winner) {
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
  if (holder == ambiguous || holder == winners_.size()) {
    return holder == ambiguous ? ambiguous : claimant;
  }
  const unsigned corners = 1U << dimensions_;
  unsigned won = 0;
  for (unsigned corner = 0; corner < corners; ++corner) {
    Size size;
    for (unsigned axis = 0; axis < dimensions_; ++axis) {
      size[axis] = ((corner >> axis) & 1U) != 0 ? cell.max[axis] : cell.min[axis];
    }
    if (rounding_decides(winners_[claimant], winners_[holder], size)) {
      return ambiguous;
    }
    if (rank(winners_[claimant], size) < rank(winners_[holder], size)) {
      ++won;
    }
  }
  if (won == 0) {
    return holder;
  }
  return won == corners ? claimant : ambiguous;
}

std::uint32_t SizeIndex::search_all_trees(const Size& size) const {
  const std::uint32_t none = winners_.size();
  std::uint32_t best = none;
  for (std::size_t i = 0; i < trees_.size(); ++i) {
    const std::uint32_t own = trees_[i].find(size);
    const std::uint32_t found = (i * SizeTree::max_winners) + own;
    if (own != SizeTree::max_winners && found != none &&
        (best == none || rank(winners_[found], size) < rank(winners_[best], size))) {
      best = found;
    }
  }
  return best;
}

}  // namespace gridtune::client
