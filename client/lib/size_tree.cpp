#include "client/lib/size_tree.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <functional>

namespace gridtune::client {
namespace {

// A grid has at most this many cells for each leaf below it. More would save a level now and then,
// but overflow the cache.
constexpr std::uint64_t cells_per_leaf = 8;
// Scores that are fewer units in the last place apart may be ordered otherwise than their ranks.
constexpr std::int32_t score_rounding = 32;
// A float holds every extent below this exactly.
constexpr std::uint64_t exact_floats = 1U << 24U;
constexpr std::int32_t out_of_range = INT32_MAX;
// A step is one vector of candidates. Lists of `long_list_steps` or more are that long because
// their candidates tie, so they are not worth scoring.
constexpr std::size_t list_step = 4;
constexpr std::uint32_t long_list_steps = 15;

using Positions = std::uint16_t __attribute__((vector_size(8)));
using Ints = std::int32_t __attribute__((vector_size(16)));

template <class Vector>
Vector lesser(Vector a, Vector b) {
  return a < b ? a : b;
}

template <class Vector>
Vector greater(Vector a, Vector b) {
  return a > b ? a : b;
}

/// The four lanes, combined into each of them.
template <class Combine>
Ints across(Ints v, Combine combine) {
  v = combine(v, Ints{v[2], v[3], v[0], v[1]});
  return combine(v, Ints{v[1], v[0], v[3], v[2]});
}

/// The product of each vector's lanes.
Floats products(Floats a, Floats b, Floats c, Floats d) {
  const Floats ab = Floats{a[0], b[0], a[1], b[1]} * Floats{a[2], b[2], a[3], b[3]};
  const Floats cd = Floats{c[0], d[0], c[1], d[1]} * Floats{c[2], d[2], c[3], d[3]};
  return Floats{ab[0], ab[1], cd[0], cd[1]} * Floats{ab[2], ab[3], cd[2], cd[3]};
}

Floats floats_of(const Size& size, float last) {
  const auto real = [](std::uint64_t extent) {
    return static_cast<float>(static_cast<std::int64_t>(std::min(extent, max_extent)));
  };
  return Floats{real(size.x), real(size.y), real(size.z), last};
}

/// How many bits of each key a grid for `root` takes. Each next bit goes to the axis along which
/// most leaves are still to be told apart.
KeyBits grid_bits(std::span<const SizePartition::Node> nodes, std::uint32_t root) {
  using Place = std::pair<std::uint32_t, KeyBits>;  // a node, and the bits that lead to it
  std::vector<Place> waiting{{root, {}}};
  std::vector<Place> moving;
  KeyBits bits{};
  for (std::uint64_t cells = 2; cells <= cells_per_leaf * nodes[root].leaves && !waiting.empty();
       cells *= 2) {
    std::array<std::uint64_t, 3> leaves{};
    for (const auto& [node, used] : waiting) {
      leaves[nodes[node].axis] += nodes[node].leaves;
    }
    ++bits[std::ranges::max_element(leaves) - leaves.begin()];
    for (moving.swap(waiting); !moving.empty();) {
      auto [position, used] = moving.back();
      moving.pop_back();
      const SizePartition::Node& node = nodes[position];
      if (node.is_leaf()) {
        continue;
      }
      if (used[node.axis] == bits[node.axis]) {
        waiting.emplace_back(position, used);
      } else {
        ++used[node.axis];
        moving.emplace_back(node.halves[0], used);
        moving.emplace_back(node.halves[1], used);
      }
    }
  }
  return bits;
}

}  // namespace

SizeTree::SizeTree(std::span<const TableWinner> winners, unsigned dimensions)
    : winners_(winners), dimensions_(dimensions) {
  sizes_.reserve(winners.size() + 1);
  ranges_.reserve(winners.size() + 1);
  for (const TableWinner& winner : winners) {
    Floats size = greater(floats_of(winner.size, 1), Floats{1, 1, 1, 1});
    size[3] = static_cast<float>((winner.pinned ? -1 : 1) /
                                 std::sqrt(double{size[0]} * size[1] * size[2]));
    sizes_.push_back(size);
    ranges_.push_back({floats_of(winner.range.min, -1), floats_of(winner.range.max, -1)});
  }
  sizes_.push_back(Floats{1, 1, 1, HUGE_VALF});
  ranges_.emplace_back();
  const SizePartition partition = partition_sizes(winners, dimensions);
  bounds_ = partition.bounds;
  first_key_ = partition.first_key;
  root_ = add_subtree(partition, partition.nodes.size() - 1, partition.key_bits);
  lists_.shrink_to_fit();
  cells_.shrink_to_fit();
}

/// `key_bits` are those that the node's ancestors have left.
SizeTree::Cell SizeTree::add_subtree(const SizePartition& partition, std::uint32_t node,
                                     const KeyBits& key_bits) {
  if (partition.nodes[node].is_leaf()) {
    return add_list(partition, partition.nodes[node]);
  }
  const KeyBits bits = grid_bits(partition.nodes, node);
  Grid grid{static_cast<std::uint32_t>(cells_.size())};
  unsigned taken = 0;
  for (unsigned axis = 0; axis < 3; ++axis) {
    grid.masks[axis] = ((1U << bits[axis]) - 1) << taken;
    grid.rotations[axis] = (key_bits[axis] - bits[axis] - taken) % 64;
    taken += bits[axis];
  }
  cells_.resize(cells_.size() + (std::size_t{1} << taken));
  fill_cells(partition, node, key_bits, grid.first_cell, grid.masks);
  grids_.push_back(grid);
  return {.at = static_cast<std::uint32_t>(grids_.size() - 1), .is_grid = 1};
}

SizeTree::Cell SizeTree::add_list(const SizePartition& partition, const SizePartition::Node& leaf) {
  if (leaf.count == 0) {
    return {};
  }
  const std::size_t start = lists_.size();
  const auto first = partition.candidates.begin() + leaf.first;
  lists_.insert(lists_.end(), first, first + leaf.count);
  const std::size_t length = std::max<std::size_t>(leaf.count, usual_list_length(dimensions_));
  const std::uint32_t steps = (length + list_step - 1) / list_step;
  lists_.resize(start + (list_step * (steps < long_list_steps ? steps : steps + 1)),
                winners_.size());
  return {.at = static_cast<std::uint32_t>(start / list_step),
          .steps = std::min(steps, long_list_steps),
          .tests_ranges = leaf.ranges_hold_box ? 0U : 1U};
}

/// The node's cells are `cell` plus any of the bits in `masks`.
void SizeTree::fill_cells(const SizePartition& partition, std::uint32_t node, KeyBits key_bits,
                          std::uint32_t cell, std::array<std::uint32_t, 3> masks) {
  const SizePartition::Node& own = partition.nodes[node];
  if (const std::uint32_t bit = std::bit_floor(masks[own.axis]); !own.is_leaf() && bit != 0) {
    masks[own.axis] -= bit;
    --key_bits[own.axis];
    fill_cells(partition, own.halves[0], key_bits, cell, masks);
    fill_cells(partition, own.halves[1], key_bits, cell + bit, masks);
    return;
  }
  const Cell content = add_subtree(partition, node, key_bits);
  const std::uint32_t free_bits = masks[0] | masks[1] | masks[2];
  std::uint32_t offset = 0;
  do {
    cells_[cell + offset] = content;
    offset = (offset - free_bits) & free_bits;
  } while (offset != 0);
}

std::uint32_t SizeTree::find(const Size& size) const {
  const Cell leaf = bounds_.contains(size) ? leaf_for(size) : Cell{};
  const std::uint16_t* const first = lists_.data() + (list_step * leaf.at);
  if (leaf.steps == long_list_steps) {
    return best_by_rank({first, std::find(first, lists_.data() + lists_.size(), winners_.size())},
                        size);
  }
  const List list{first, list_step * leaf.steps};
  return leaf.tests_ranges != 0 ? best_by_score<true>(list, size)
                                : best_by_score<false>(list, size);
}

inline SizeTree::Cell SizeTree::leaf_for(const Size& size) const {
  const std::uint64_t x = extent_key(size.x) - first_key_[0];
  const std::uint64_t y = dimensions_ > 1 ? extent_key(size.y) - first_key_[1] : 0;
  const std::uint64_t z = dimensions_ > 2 ? extent_key(size.z) - first_key_[2] : 0;
  Cell cell = root_;
  while (cell.is_grid != 0) {
    const auto& [first_cell, masks, rotations] = grids_[cell.at];
    cell =
        cells_[first_cell + (std::rotr(x, rotations[0]) & masks[0]) +
               (std::rotr(y, rotations[1]) & masks[1]) + (std::rotr(z, rotations[2]) & masks[2])];
  }
  return cell;
}

/// Candidates are compared four at a time by a score, with no division or branch. It is the product
/// of the greater extents on each axis and the winner's scale: the root of `size_distance`, times a
/// factor that all share. A pin's is negative, so that as integers, scores are ordered as ranks.
template <bool tests_ranges>
[[gnu::always_inline]] inline std::uint32_t SizeTree::best_by_score(List list,
                                                                    const Size& size) const {
  const Floats asked = floats_of(size, -1);
  const auto factors = [&](std::uint16_t position) {
    const Floats greatest = greater(sizes_[position], asked);
    if constexpr (tests_ranges) {
      const auto& [min, max] = ranges_[position];
      return std::bit_cast<Floats>(std::bit_cast<Ints>(greatest) & (min <= asked) & (asked <= max));
    }
    return greatest;
  };
  std::array<Ints, long_list_steps> scores;
  Ints least = Ints{} + out_of_range;
  for (std::size_t i = 0; i < list.size(); i += list_step) {
    const Floats score = products(factors(list[i]), factors(list[i + 1]), factors(list[i + 2]),
                                  factors(list[i + 3]));
    scores[i / list_step] = std::bit_cast<Ints>(score);
    if constexpr (tests_ranges) {
      scores[i / list_step] = score == 0 ? out_of_range : scores[i / list_step];
    }
    least = lesser(least, scores[i / list_step]);
  }
  least = across(least, lesser<Ints>);
  if (least[0] == out_of_range) {
    return winners_.size();
  }
  Ints close_counts{};
  Ints close_positions{};
  for (std::size_t i = 0; i < list.size(); i += list_step) {
    Positions positions;
    std::memcpy(&positions, &list[i], sizeof positions);
    const Ints is_close = scores[i / list_step] < least + score_rounding;
    close_counts -= is_close;
    close_positions |= is_close & __builtin_convertvector(positions, Ints);
  }
  const auto best = static_cast<std::uint32_t>(across(close_positions, std::bit_or{})[0]);
  const bool ranges_are_exact = !tests_ranges || (size.x | size.y | size.z) < exact_floats;
  if (across(close_counts, std::plus{})[0] == 1 &&
      (ranges_are_exact || winners_[best].range.contains(size))) [[likely]] {
    return best;
  }
  std::array<std::uint16_t, list_step * long_list_steps> close;
  std::size_t count = 0;
  for (std::size_t i = 0; i < list.size(); ++i) {
    close[count] = list[i];
    count += scores[i / list_step][i % list_step] < least[0] + score_rounding ? 1 : 0;
  }
  return best_by_rank(ranges_are_exact ? List{close.data(), count} : list, size);
}

[[gnu::noinline]] std::uint32_t SizeTree::best_by_rank(List list, const Size& size) const {
  const std::uint32_t none = winners_.size();
  std::pair<std::pair<bool, double>, std::uint32_t> best{{true, HUGE_VAL}, none};
  for (const std::uint32_t position : list) {
    if (position != none && winners_[position].range.contains(size)) {
      best = std::min(best, {rank(winners_[position], size), position});
    }
  }
  return best.second;
}

}  // namespace gridtune::client
