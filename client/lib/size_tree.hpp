#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "client/lib/size_partition.hpp"

namespace gridtune::client {

/// The compiler maps this to SSE or NEON.
using Floats = float __attribute__((vector_size(16)));

/// Of the winners whose range holds a size, the first with the lowest rank is served. A pin comes
/// before any winner that a sweep may add near it.
inline std::pair<bool, double> rank(const TableWinner& winner, const Size& size) {
  return {!winner.pinned, size_distance(winner.size, size)};
}

/// Finds the winner to serve among thousands, however their ranges overlap. It is a trie over the
/// bits of a size's keys: each level is a grid that stands for many halvings of a `SizePartition`,
/// and each leaf lists the few winners that are left to compare.
class SizeTree {
 public:
  /// Positions take 16 bits, which halves what a lookup needs of the cache.
  static constexpr std::size_t max_winners = UINT16_MAX;

  /// `winners` outlive this. There are 1 to `max_winners`.
  SizeTree(std::span<const TableWinner> winners, unsigned dimensions);

  /// The winner's position, or the number of winners if no range holds the size.
  [[nodiscard]] std::uint32_t find(const Size& size) const;

 private:
  /// Each key is rotated and masked into its part of a cell's position.
  struct Grid {
    std::uint32_t first_cell = 0;
    std::array<std::uint32_t, 3> masks{};
    std::array<std::uint8_t, 3> rotations{};
  };

  /// A grid's cell, which leads to a list or to a finer grid.
  struct Cell {
    std::uint32_t at : 26;    // a grid's position, or a list's start in steps
    std::uint32_t steps : 4;  // the list's length; at the greatest value, it ends at its padding
    std::uint32_t tests_ranges : 1;
    std::uint32_t is_grid : 1;
  };

  struct FloatRange {
    Floats min{};
    Floats max{};
  };

  using List = std::span<const std::uint16_t>;

  Cell add_subtree(const SizePartition& partition, std::uint32_t node, const KeyBits& key_bits);
  Cell add_list(const SizePartition& partition, const SizePartition::Node& leaf);
  void fill_cells(const SizePartition& partition, std::uint32_t node, KeyBits key_bits,
                  std::uint32_t cell, std::array<std::uint32_t, 3> masks);
  [[nodiscard]] Cell leaf_for(const Size& size) const;
  template <bool tests_ranges>
  [[nodiscard]] std::uint32_t best_by_score(List list, const Size& size) const;
  [[nodiscard]] std::uint32_t best_by_rank(List list, const Size& size) const;

  std::span<const TableWinner> winners_;
  unsigned dimensions_;
  SizeRange bounds_;
  std::array<std::uint64_t, 3> first_key_{};
  Cell root_{};
  std::vector<Grid> grids_;
  std::vector<Cell> cells_;
  // Short lists are padded to one length with the number of winners, so that a loop over them is
  // predictable. The other two have an entry for that padding.
  std::vector<std::uint16_t> lists_;
  std::vector<Floats> sizes_;  // a lane for each axis, and one for the winner's scale
  std::vector<FloatRange> ranges_;
};

}  // namespace gridtune::client
