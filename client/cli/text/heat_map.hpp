// The measurements of one size, arranged in rows and columns and drawn for a terminal.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "client/protocol/daemon_messages.hpp"

namespace gridtune::cli {

/// `values` must not be empty.
double median(std::vector<double> values);

/// What turns a time from screening, which runs under the profiler, into that of a burst. Launches
/// that have both relate the two.
double screening_scale(const std::vector<Measurement>& measurements);

enum class CellKind : std::uint8_t { no_launch, not_measured, failed, timed };

struct Cell {
  CellKind kind = CellKind::no_launch;
  double time_ns = 0;
  bool winner = false;
  bool is_default = false;
};

struct SurfaceRow {
  std::string label;
  std::vector<Cell> cells;

  /// Infinite if no cell was timed.
  [[nodiscard]] double best_ns() const;
};

struct Surface {
  std::string row_title;
  std::string column_title;
  std::vector<std::string> columns;
  std::vector<SurfaceRow> rows;
  double best_ns = 0;
  std::size_t rows_left_out = 0;  ///< the slowest, so that the map stays on a screen
  std::size_t columns_left_out = 0;
};

/// Blocks against grid caps; or, where the grid is always exact and blocks have a shape, a block's
/// x against its other sides.
Surface surface_of(const Shown& shown);

/// The terminal features that output may use. The glyphs carry the meaning without colour too.
struct Style {
  bool colour = false;
  bool unicode = false;
};

/// The map, each row's best time, and a legend.
std::string heat_map(const Surface& surface, Style style);

}  // namespace gridtune::cli
