#include "client/cli/text/heat_map.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <map>
#include <set>
#include <tuple>

#include <gridtune/plan.hpp>

#include "client/cli/text/phrases.hpp"
#include "client/model/text.hpp"

namespace gridtune::cli {
namespace {

/// Every block of whole warps in one dimension has its row.
constexpr std::size_t most_rows = 32;
/// This many columns, with the labels and the best times, fit in 100 characters.
constexpr std::size_t most_caps = 14;
constexpr double never = std::numeric_limits<double>::infinity();

/// The best of the bursts where there are any: one lucky screening sample must not set the scale.
double best_time(const Shown& shown) {
  double burst = never;
  double screened = never;
  for (const Measurement& measured : shown.measurements) {
    if (measured.outcome == Outcome::ok && !measured.bursts.empty()) {
      burst = std::min(burst, median(measured.bursts));
    } else if (measured.outcome == Outcome::ok && !measured.screening.empty()) {
      screened = std::min(screened, median(measured.screening));
    }
  }
  return burst < never ? burst : screened;
}

/// Looks a policy up by its launch, so that a cap that is not reached finds the exact launch.
Cell cell_of(const Shown& shown, const Policy& policy, double scale) {
  Cell cell{.winner = policy == shown.result.policy,
            .is_default = policy == shown.result.default_policy};
  Launch launch;
  const Plan plan{shown.served.contract, policy, limits_of(shown.served.target)};
  if (plan.launch(shown.result.size, launch) != Refusal::none) {
    return cell;
  }
  cell.kind = CellKind::not_measured;
  const auto found = std::ranges::find(shown.measurements, launch, &Measurement::launch);
  if (found == shown.measurements.end()) {
    return cell;
  }
  if (found->outcome != Outcome::ok) {
    cell.kind = CellKind::failed;
  } else if (!found->bursts.empty() || !found->screening.empty()) {
    cell.kind = CellKind::timed;
    cell.time_ns = found->bursts.empty() ? scale * median(found->screening) : median(found->bursts);
  }
  return cell;
}

std::vector<Dim3> blocks_of(const Shown& shown) {
  std::vector<Dim3> blocks =
      candidate_blocks(shown.served.contract, shown.served.target.function.max_threads);
  blocks.push_back(shown.result.policy.block);
  blocks.push_back(shown.result.default_policy.block);
  for (const Measurement& measured : shown.measurements) {
    blocks.push_back(measured.launch.block);
  }
  std::ranges::sort(blocks, {},
                    [](Dim3 block) { return std::tuple{block.volume(), block.x, block.y}; });
  blocks.erase(std::unique(blocks.begin(), blocks.end()), blocks.end());
  return blocks;
}

bool capped_per_sm(const Policy& policy) {
  return policy == Policy::capped(policy.block, policy.blocks_per_sm);
}

/// The caps of the winner and the default, then those that were tried with the most blocks.
std::vector<double> caps_by_use(const Shown& shown) {
  std::map<double, std::size_t> uses;
  for (const Measurement& measured : shown.measurements) {
    if (capped_per_sm(measured.policy)) {
      ++uses[measured.policy.blocks_per_sm];
    }
  }
  for (const Policy& marked : {shown.result.policy, shown.result.default_policy}) {
    if (capped_per_sm(marked)) {
      uses[marked.blocks_per_sm] = SIZE_MAX;
    }
  }
  std::vector<double> caps;
  caps.reserve(uses.size());
  for (const auto& use : uses) {
    caps.push_back(use.first);
  }
  std::ranges::stable_sort(caps, std::greater{}, [&uses](double cap) { return uses.at(cap); });
  return caps;
}

Surface blocks_against_caps(const Shown& shown, const std::vector<Dim3>& blocks, double scale) {
  Surface surface{.row_title = "threads", .column_title = "grid cap, in blocks per SM"};
  std::vector<double> caps = caps_by_use(shown);
  surface.columns_left_out = caps.size() - std::min(caps.size(), most_caps);
  caps.resize(caps.size() - surface.columns_left_out);
  std::ranges::sort(caps);

  std::vector<Policy> rules;
  for (const double cap : caps) {
    rules.push_back(Policy::capped({}, cap));
    surface.columns.push_back(fmt::format("{:g}", cap));
  }
  rules.push_back(Policy::exact({}));
  surface.columns.emplace_back("exact");
  if (const Policy& usual = shown.result.default_policy;
      usual.strategy != Strategy::exact && !capped_per_sm(usual)) {
    rules.push_back(usual);
    surface.columns.emplace_back("default");
  }
  if (rules.size() == 1) {
    surface.column_title = "grid";
  }
  for (const Dim3 block : blocks) {
    SurfaceRow& row = surface.rows.emplace_back(SurfaceRow{to_text(block)});
    for (Policy policy : rules) {
      policy.block = block;
      row.cells.push_back(cell_of(shown, policy, scale));
    }
  }
  return surface;
}

Surface sides_against_sides(const Shown& shown, const std::vector<Dim3>& blocks, double scale) {
  std::set<std::uint32_t> widths;
  std::set<std::pair<std::uint32_t, std::uint32_t>> depths_and_heights;
  for (const Dim3 block : blocks) {
    widths.insert(block.x);
    depths_and_heights.emplace(block.z, block.y);
  }
  const bool deep = depths_and_heights.rbegin()->first > 1;
  Surface surface{.row_title = deep ? "block y,z" : "block y", .column_title = "block x"};
  for (const std::uint32_t x : widths) {
    surface.columns.push_back(std::to_string(x));
  }
  for (const auto& [z, y] : depths_and_heights) {
    SurfaceRow& row = surface.rows.emplace_back();
    row.label = deep ? fmt::format("{},{}", y, z) : std::to_string(y);
    for (const std::uint32_t x : widths) {
      const Dim3 block{x, y, z};
      const bool candidate = std::ranges::find(blocks, block) != blocks.end();
      row.cells.push_back(candidate ? cell_of(shown, Policy::exact(block), scale) : Cell{});
    }
  }
  return surface;
}

void keep_fastest_rows(Surface& surface) {
  const auto rank = [](const SurfaceRow& row) {
    const auto marked = [](const Cell& cell) { return cell.winner || cell.is_default; };
    return std::ranges::any_of(row.cells, marked) ? 0 : row.best_ns();
  };
  for (auto& rows = surface.rows; rows.size() > most_rows; ++surface.rows_left_out) {
    rows.erase(std::ranges::max_element(rows, {}, rank));
  }
}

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

double screening_scale(const std::vector<Measurement>& measurements) {
  std::vector<double> ratios;
  for (const Measurement& measured : measurements) {
    if (measured.outcome == Outcome::ok && !measured.screening.empty() &&
        !measured.bursts.empty()) {
      ratios.push_back(median(measured.bursts) / median(measured.screening));
    }
  }
  return ratios.empty() ? 1 : median(ratios);
}

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

double SurfaceRow::best_ns() const {
  double best = never;
  for (const Cell& cell : cells) {
    best = cell.kind == CellKind::timed ? std::min(best, cell.time_ns) : best;
  }
  return best;
}

Surface surface_of(const Shown& shown) {
  const std::vector<Dim3> blocks = blocks_of(shown);
  const double scale = screening_scale(shown.measurements);
  const bool shaped = std::ranges::any_of(blocks, [](Dim3 b) { return b.volume() != b.x; });
  Surface surface = shaped && !may_cap_grid(shown.served.contract)
                        ? sides_against_sides(shown, blocks, scale)
                        : blocks_against_caps(shown, blocks, scale);
  surface.best_ns = best_time(shown);
  keep_fastest_rows(surface);
  return surface;
}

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
