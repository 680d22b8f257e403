#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "client/formats/table/table.hpp"
#include "client/lib/intervals.hpp"
#include "client/lib/size_tree.hpp"

namespace gridtune::client {

/// Finds the winner to serve, of those whose range holds a size: a pinned one, or else the nearest.
/// Each axis is cut wherever the answer may change, which makes a grid of cells. Most have one
/// answer throughout; the others are left to a `SizeTree`. With too many winners for a grid, there
/// is one cell.
class SizeIndex {
 public:
  static constexpr std::uint32_t ambiguous = UINT32_MAX;

  /// `winners` outlive this.
  SizeIndex(std::span<const TableWinner> winners, unsigned dimensions);

  /// For a size in a ambiguous cell: the winner's position, or the number of winners if no range
  /// holds the size.
  [[nodiscard]] std::uint32_t search(const Size& size) const {
    return trees_.size() == 1 ? trees_.front().find(size) : search_all_trees(size);
  }

  [[nodiscard]] std::size_t cell_of(const Size& size) const {
    const std::size_t cell = axes_[0].find(size.x) + (axes_[1].find(size.y) * row_cells_);
    return dimensions_ > 2 ? cell + (axes_[2].find(size.z) * layer_cells_) : cell;
  }

  [[nodiscard]] std::size_t cell_count() const { return owners_.size(); }
  /// With one dimension, these are the cells.
  [[nodiscard]] const Intervals& along_x() const { return axes_[0]; }
  /// The winner that is served throughout a cell, or `ambiguous`.
  [[nodiscard]] std::uint32_t owner(std::size_t cell) const { return owners_[cell]; }

 private:
  /// Leaves a single ambiguous cell if a grid would be slow to build or to search.
  void make_grid();
  void claim_cells(std::uint32_t winner);
  [[nodiscard]] std::uint32_t owner_of(const SizeRange& cell, std::uint32_t holder,
                                       std::uint32_t claimant) const;
  [[nodiscard]] std::uint32_t search_all_trees(const Size& size) const;

  std::span<const TableWinner> winners_;
  unsigned dimensions_;
  std::size_t row_cells_ = 1;
  std::size_t layer_cells_ = 1;
  std::vector<std::uint32_t> owners_;  // of each cell, x first
  std::array<Intervals, 3> axes_;
  std::vector<SizeTree> trees_;  // if any cell is ambiguous: one for each run of `max_winners`
};

}  // namespace gridtune::client
