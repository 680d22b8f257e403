#include "client/cli/text/heat_map.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "client/cli/text/phrases.hpp"
#include "client/cli/text/text_table.hpp"
#include "client/model/text.hpp"

namespace gridtune::cli {
namespace {

struct Shade {
  const char* ascii;
  const char* unicode;
  int colour;  ///< an SGR code
  const char* meaning;
  double below = 0;  ///< as a ratio to the best time
};

/// The shades are finest near the best time, where the choice is made.
constexpr std::array<Shade, 5> shades{{{"##", "██", 92, "within 3%", 1.03},
                                       {"**", "▓▓", 32, "10%", 1.10},
                                       {"++", "▒▒", 33, "30%", 1.30},
                                       {"==", "░░", 31, "2x of the best", 2},
                                       {"--", "--", 31, "slower"}}};
constexpr Shade not_measured{" .", " ·", 2, "not measured"};
constexpr Shade failed{"XX", "XX", 95, "failed"};
constexpr std::size_t cell_width = 4;

std::string glyph(const Shade& shade, Style style) {
  const char* text = style.unicode ? shade.unicode : shade.ascii;
  return style.colour ? fmt::format("\x1b[{}m{}\x1b[0m", shade.colour, text) : text;
}

std::string cell_text(const Cell& cell, double best_ns, Style style) {
  std::string middle = "  ";
  if (cell.kind == CellKind::timed) {
    const auto fits = [&](const Shade& shade) { return cell.time_ns <= shade.below * best_ns; };
    middle = glyph(*std::find_if(shades.begin(), shades.end() - 1, fits), style);
  } else if (cell.kind != CellKind::no_launch) {
    middle = glyph(cell.kind == CellKind::failed ? failed : not_measured, style);
  }
  if (cell.winner) {
    return '[' + middle + ']';
  }
  return cell.is_default ? '(' + middle + ')' : ' ' + middle + ' ';
}

std::string legend(const Surface& surface, Style style) {
  const auto entry = [style](const Shade& shade) {
    return glyph(shade, style) + ' ' + shade.meaning;
  };
  std::vector<std::string> scale(shades.size());
  std::ranges::transform(shades, scale.begin(), entry);
  const bool default_wins = std::ranges::any_of(surface.rows, [](const SurfaceRow& row) {
    return std::ranges::any_of(row.cells, [](const Cell& c) { return c.winner && c.is_default; });
  });
  const char* marks = default_wins ? "[] winner and default" : "[] winner  () default";
  std::string text = joined(scale, "  ") + '\n';
  text += joined({marks, entry(failed), entry(not_measured)}, "  ") + '\n';
  if (surface.rows_left_out != 0) {
    text += fmt::format("Not drawn: {}.\n", counted(surface.rows_left_out, "slower row"));
  }
  if (surface.columns_left_out != 0) {
    text += fmt::format("Not drawn: {}.\n", counted(surface.columns_left_out, "seldom tried cap"));
  }
  return text;
}

}  // namespace

std::string heat_map(const Surface& surface, Style style) {
  std::size_t margin = surface.row_title.size();
  for (const SurfaceRow& row : surface.rows) {
    margin = std::max(margin, row.label.size());
  }
  // A label ends above the end of its glyphs, which is one short of the end of the cell.
  const auto width = [](const std::string& label) {
    return std::max(cell_width, label.size() + 1);
  };

  std::string text =
      fmt::format("{:{}}  {}\n{:>{}}", "", margin, surface.column_title, surface.row_title, margin);
  for (const std::string& label : surface.columns) {
    text += fmt::format("{:>{}}", label, width(label));
  }
  text += "      best\n";
  for (const SurfaceRow& row : surface.rows) {
    std::string drawn = fmt::format("{:>{}} ", row.label, margin);
    for (std::size_t i = 0; i < row.cells.size(); ++i) {
      drawn.append(width(surface.columns[i]) - cell_width, ' ');
      drawn += cell_text(row.cells[i], surface.best_ns, style);
    }
    if (std::isfinite(row.best_ns())) {
      drawn += fmt::format("{:>9}", time_text(row.best_ns()));
    }
    text += drawn.erase(drawn.find_last_not_of(' ') + 1) + '\n';
  }
  return text + '\n' + legend(surface, style);
}

}  // namespace gridtune::cli
