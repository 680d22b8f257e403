#include <algorithm>
#include <array>
#include <cmath>

#include "client/cli/html/report_page.hpp"
#include "client/cli/html/report_style.hpp"
#include "client/cli/text/heat_map.hpp"
#include "client/cli/text/phrases.hpp"
#include "client/cli/text/show_text.hpp"
#include "client/cli/text/variant_times.hpp"

namespace gridtune::cli {
namespace {

/// The upper limits of the shades h0 to h6, as ratios to the best time. h7 is slower still.
constexpr std::array shade_limits{1.03, 1.1, 1.2, 1.35, 1.6, 2.0, 4.0};
constexpr std::size_t most_launches_per_reason = 6;

Html cell_html(const Cell& cell, double best_ns) {
  const char* mark = cell.winner ? "W" : (cell.is_default ? "D" : "");
  if (cell.kind == CellKind::timed) {
    const auto shade = std::ranges::lower_bound(shade_limits, cell.time_ns / best_ns);
    return html(R"(<td class=h{} title="{}">{})", shade - shade_limits.begin(),
                time_text(cell.time_ns), mark);
  }
  if (cell.kind == CellKind::failed) {
    return html("<td class=failed>×");
  }
  return cell.kind == CellKind::no_launch ? html("<td class=none>") : html("<td>{}", mark);
}

Html heat_table(const Surface& surface) {
  Html rows = html("<tr><th>{}", surface.row_title);
  for (const std::string& column : surface.columns) {
    rows += html("<th>{}", column);
  }
  rows += html("<th>best");
  for (const SurfaceRow& row : surface.rows) {
    rows += html("<tr><th>{}", row.label);
    for (const Cell& cell : row.cells) {
      rows += cell_html(cell, surface.best_ns);
    }
    rows += html("<th>{}", std::isfinite(row.best_ns()) ? time_text(row.best_ns()) : "");
  }
  Html legend;
  for (std::size_t shade = 0; shade < shade_limits.size(); ++shade) {
    legend += html("<i class=h{}></i>{:g}x ", shade, shade_limits.at(shade));
  }
  return html(
      "<table class=heat><caption>{}</caption>{}</table><p class=legend>Time against the best, up "
      "to {}<i class=h7></i>more <i></i>not measured · <b>W</b> winner · <b>D</b> default{}</p>",
      surface.column_title, rows, legend,
      surface.rows_left_out == 0
          ? ""
          : fmt::format(" · {} not drawn", counted(surface.rows_left_out, "slower row")));
}

Html measurements_table(const Shown& shown) {
  if (!shown.result.variant) {
    return heat_table(surface_of(shown));
  }
  Html rows;
  for (const RankedVariant& row : fastest_variants(shown)) {
    rows += html("<tr><td>{}<td><code>{}</code><td><code>{}</code><td>{}", time_text(row.time_ns),
                 row.parameters, row.launch, row.mark);
  }
  const std::optional<Surface> surface = parameter_surface(shown);
  return html("{}<table class=figures><tr><th>Time<th>Variant<th>Launch<th>{}</table>",
              surface ? heat_table(*surface) : Html{}, rows);
}

Html rejected_list(const std::vector<Measurement>& measurements) {
  Groups<std::pair<Outcome, std::string>> launches_by_reason;
  for (const Measurement& measured : measurements) {
    if (measured.outcome != Outcome::ok) {
      launches_by_reason.add({measured.outcome, measured.detail}, candidate_words(measured));
    }
  }
  Html items;
  for (const auto& [reason, launches] : launches_by_reason) {
    items += html("<li><code>{}</code> {}: {}", some_of(launches, most_launches_per_reason),
                  outcome_words(reason.first), reason.second);
  }
  return items.markup.empty() ? items : html("<h4>Rejected candidates</h4><ul>{}</ul>", items);
}

Html counters_table(const Result& result) {
  if (!result.counters) {
    return {};
  }
  const auto row = [](const char* name, const Counters& counters) {
    return html("<tr><th>{}<td>{:.1f}%<td>{:.1f}%<td>{:.1f}%<td>{:.1f}%", name,
                counters.dram_throughput, counters.sm_throughput, counters.achieved_occupancy,
                counters.l2_hit_rate);
  };
  return html(
      "<h4>Counters</h4><table class=figures><tr><th><th>DRAM throughput<th>SM throughput"
      "<th>Achieved occupancy<th>L2 hit rate{}{}</table><p>{}</p>",
      row("Winner", *result.counters),
      result.default_counters ? row("Default", *result.default_counters) : Html{},
      limit_sentence(*result.counters, result.time_ns));
}

}  // namespace

Html sweep_details(const Shown& shown) {
  const Result& result = shown.result;
  return html("<p><code>{}</code> at {:.0f}% occupancy. {} of {} {} were timed.</p>{}{}{}",
              to_text(result.launch), 100 * result.occupancy, result.evaluations, result.candidates,
              result.variant ? "variants" : "launches",
              shown.measurements.empty() ? html("<p>Its measurements are not stored here.</p>")
                                         : measurements_table(shown),
              rejected_list(shown.measurements), counters_table(result));
}

std::string sweep_page(const Shown& shown) {
  return html("<!doctype html><meta charset=utf-8><style>{}</style><h3>{} at {}: {}, {}</h3>{}",
              Html{report_style}, shown.result.kernel, to_text(shown.result.size),
              choice_text(shown.result), time_text(shown.result.time_ns), sweep_details(shown))
      .markup;
}

}  // namespace gridtune::cli
