#include "client/cli/html/report_page.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <sstream>
#include <tuple>

#include "client/cli/html/report_style.hpp"
#include "client/cli/text/listings.hpp"
#include "client/cli/text/phrases.hpp"
#include "client/cli/text/results_text.hpp"
#include "client/protocol/savings.hpp"

namespace gridtune::cli {
namespace {

// Every winner has a row. Parts that cost a request to the daemon, or hundreds of elements, are
// limited in number, so that the page is quick to make and to open however many winners there are.
constexpr std::size_t most_full_sections = 100;
constexpr std::size_t most_heat_maps = 200;
constexpr std::uint32_t most_changed_sizes = 50;
constexpr std::size_t most_history_rows = 200;
/// A browser lays out the later sections, and the later blocks of rows, only once they are near.
constexpr std::size_t sections_in_view = 10;
constexpr std::size_t rows_per_block = 100;

/// One kernel on one device model.
struct Entry {
  const KernelSpec* spec;
  const Served* served;
  Savings savings;
  double best_gain = 1;
  /// The winners that get a heat map, the most telling first.
  std::vector<const Result*> detailed;

  [[nodiscard]] const Device& device() const { return served->target.device; }
  [[nodiscard]] bool replayed() const { return device().model.replayed(); }
};

double gain_of(const Result& winner) { return speed_up(winner).value_or(1); }

std::string gain_text(double ratio) { return ratio == 1 ? "none" : speed_up_text(ratio); }

std::string saved_text(const Savings& savings) {
  constexpr double minute_ns = 60e9;
  constexpr double hour_ns = 60 * minute_ns;
  const double ns = savings.saved_ns;
  if (ns >= 2 * minute_ns) {
    return ns >= 2 * hour_ns ? fmt::format("{:.1f} h", ns / hour_ns)
                             : fmt::format("{:.1f} min", ns / minute_ns);
  }
  return savings.tuned_launches == 0 ? "–" : time_text(std::max(ns, 0.0));
}

std::vector<Entry> ranked_entries(const ReportSource& source) {
  std::map<std::string, std::vector<Demand>> demand;
  for (const Demand& row : source.demand) {
    demand[row.kernel].push_back(row);
  }
  std::vector<Entry> entries;
  for (const KernelInfo& kernel : source.kernels) {
    for (const Served& served : kernel.devices) {
      if (!served.winners.empty()) {
        entries.push_back({&kernel.spec, &served,
                           estimate_savings(kernel.spec.name, served, demand[kernel.spec.name]),
                           gain_of(*std::ranges::max_element(served.winners, {}, gain_of))});
      }
    }
  }
  std::ranges::stable_sort(entries, std::greater{}, [](const Entry& entry) {
    return std::tuple{!entry.replayed(), entry.savings.saved_ns, entry.best_gain};
  });
  return entries;
}

/// Shares the heat maps round-robin among the entries with a full section. Within an entry, winners
/// with a larger gain and more measurements come first.
void share_heat_maps(std::vector<Entry>& entries) {
  const std::size_t full = std::min(entries.size(), most_full_sections);
  std::vector<std::size_t> shares(full);
  for (std::size_t round = 0, left = most_heat_maps; round < most_heat_maps; ++round) {
    for (std::size_t i = 0; i < full && left > 0; ++i) {
      if (round < entries[i].served->winners.size()) {
        ++shares[i];
        --left;
      }
    }
  }
  for (std::size_t i = 0; i < full; ++i) {
    std::vector<const Result*>& detailed = entries[i].detailed;
    for (const Result& winner : entries[i].served->winners) {
      detailed.push_back(&winner);
    }
    std::ranges::stable_sort(detailed, std::greater{}, [](const Result* winner) {
      return std::sqrt(gain_of(*winner)) * winner->evaluations;
    });
    detailed.resize(shares[i]);
  }
}

/// The totals at the top of the page. Replayed results are left out.
Html totals(const std::vector<Entry>& entries) {
  Savings all;
  std::size_t winners = 0;
  double best_gain = 1;
  for (const Entry& entry : entries) {
    if (!entry.replayed()) {
      all.tuned_launches += entry.savings.tuned_launches;
      all.saved_ns += entry.savings.saved_ns;
      winners += entry.served->winners.size();
      best_gain = std::max(best_gain, entry.best_gain);
    }
  }
  if (winners == 0) {
    return html("<p>Nothing has been tuned on a GPU yet. Run <code>gridtune tune</code>.</p>");
  }
  return html(
      "<div class=tiles><p><b>{}</b>GPU time saved, estimated<p><b>{}</b>tuned launches"
      "<p><b>{}</b>sizes tuned<p><b>{}</b>best speed-up</div>",
      saved_text(all), all.tuned_launches, winners, gain_text(best_gain));
}

Html ranking(const std::vector<Entry>& entries) {
  if (entries.empty()) {
    return {};
  }
  Html first;
  Html rest;
  for (std::size_t i = 0; i < entries.size(); ++i) {
    const Entry& entry = entries[i];
    (i < most_full_sections ? first : rest) +=
        html("<tr><td><a href=#k{}>{}</a><td class=text>{}<td>{}<td>{}<td>{}<td>{}", i,
             entry.spec->name, device_words(entry.device().model.name, entry.device().recorded_on),
             entry.served->winners.size(), gain_text(entry.best_gain), entry.savings.launches,
             saved_text(entry.savings));
  }
  const Html heading =
      html("<tr><th>Kernel<th class=text>Device<th>Sizes<th>Best speed-up<th>Launches<th>Saved");
  return html(
      "<table class=figures id=ranking>{}{}</table>{}<p class=dim>Each launch that was served a "
      "winner is credited with that winner's measured gain over the kernel's default launch.</p>",
      heading, first,
      rest.markup.empty() ? rest
                          : html("<details><summary class=more>{} more</summary>"
                                 "<table class=figures>{}{}</table></details>",
                                 entries.size() - most_full_sections, heading, rest));
}

Html sweep_row(const ReportSource& source, const Entry& entry, const Result& winner) {
  const Html cells = html(
      "<span>{}</span><span>{}</span><span>{}</span><span>{}</span><span>{}</span>"
      "<span>{}</span><span>{}</span><span>{}</span><span>{}</span>",
      to_text(winner.size), choice_text(winner), time_text(winner.time_ns),
      winner.default_time_ns ? time_text(*winner.default_time_ns) : "–", gain_text(gain_of(winner)),
      bandwidth_text(winner), peak_text(winner), to_text(winner.range), remarks(winner));
  if (std::ranges::find(entry.detailed, &winner) == entry.detailed.end()) {
    return html("<div class=row>{}</div>", cells);
  }
  const Shown shown =
      source.show({entry.spec->name, entry.device().model.name, winner.size, /*alone=*/true});
  return html("<details{}><summary>{}</summary><div>{}</div></details>",
              &winner == entry.detailed.front() ? " open" : "", cells, sweep_details(shown));
}

Html sweeps(const ReportSource& source, const Entry& entry) {
  const std::vector<Result>& winners = entry.served->winners;
  Html list = html(
      "<div class=heading><span>Size</span><span>Winner</span><span>Time</span><span>Default</span>"
      "<span>Speed-up</span><span>GB/s</span><span>Peak</span><span>Served for</span>"
      "<span>Notes</span></div>");
  for (std::size_t first = 0; first < winners.size(); first += rows_per_block) {
    Html rows;
    for (std::size_t i = first; i < std::min(first + rows_per_block, winners.size()); ++i) {
      rows += sweep_row(source, entry, winners[i]);
    }
    list += first == 0 ? rows : html("<div class=far>{}</div>", rows);
  }
  std::istringstream legend{glossary(winners)};
  for (std::string meaning; std::getline(legend, meaning);) {
    list += html("<div class=legend>{}</div>", meaning);
  }
  if (!entry.detailed.empty() && entry.detailed.size() < winners.size()) {
    list +=
        html("<p class=dim><code>gridtune show</code> draws the sizes that have no map here.</p>");
  }
  return list;
}

/// The table of winners that have changed. A size that still has its first winner is left out.
Html history(const ReportSource& source, const Entry& entry) {
  std::vector<WinnerPeriod> periods = source.history({.kernel = entry.spec->name,
                                                      .device = entry.device().model.name,
                                                      .changed_sizes = most_changed_sizes});
  if (periods.empty()) {
    return html(
        "<h3>History</h3><p class=dim>No winner has changed. The last was stored on {}.</p>",
        date_text(entry.served->updated));
  }
  Html rows;
  std::set<std::string> sizes;
  for (std::size_t i = 0; i < std::min(periods.size(), most_history_rows); ++i) {
    const WinnerPeriod& period = periods[i];
    sizes.insert(to_text(period.result.size));
    rows += html(
        "<tr><td>{}<td class=text>{}<td class=text>{}<td class=text>{}<td class=text>{}<td>{}",
        to_text(period.result.size), date_text(period.since), ending_words(period),
        cause_words(period.cause), choice_text(period.result), gain_text(gain_of(period.result)));
  }
  const bool is_cut = periods.size() > most_history_rows || sizes.size() == most_changed_sizes;
  return html(
      "<h3>History</h3><table class=figures><tr><th>Size<th class=text>From<th class=text>Until"
      "<th class=text>How<th class=text>Policy<th>Speed-up{}</table>{}",
      rows,
      is_cut ? html("<p class=dim><code>gridtune history</code> lists all changes.</p>") : Html{});
}

Html section(const ReportSource& source, const Entry& entry, std::size_t index) {
  const FunctionInfo& function = entry.served->target.function;
  const Html body = index < most_full_sections
                        ? html("<h3>Speed-up against elements</h3>{}<h3>Sweeps</h3>{}{}",
                               speed_up_chart(entry.served->winners), sweeps(source, entry),
                               history(source, entry))
                        : sweeps(source, entry);
  return html(
      "<section id=k{}{}><h2>{}</h2><p class=dim>{} · {} · {} · {} bytes of static shared memory"
      "</p>{}{}</section>\n",
      index, index < sections_in_view ? "" : " class=far", entry.spec->name,
      device_words(entry.device().model.name, entry.device().recorded_on),
      contract_words(entry.served->contract), counted(function.registers, "register"),
      function.static_shared_bytes,
      entry.replayed() ? html("<p class=replayed>Replayed from a recording. These results are "
                              "never served to a real GPU.</p>")
                       : Html{},
      body);
}

}  // namespace

std::string report_page(const ReportSource& source) {
  std::vector<Entry> entries = ranked_entries(source);
  share_heat_maps(entries);
  Html sections;
  for (std::size_t i = 0; i < entries.size(); ++i) {
    if (i == most_full_sections) {
      sections += html(
          "<p class=dim>The kernels below have only their winners here. <code>gridtune show</code> "
          "and <code>gridtune history</code> give the rest.</p>");
    }
    sections += section(source, entries[i], i);
  }
  return html(
             "<!doctype html>\n<html lang=en><meta charset=utf-8>"
             R"(<meta name=viewport content="width=device-width, initial-scale=1">)"
             R"(<meta http-equiv=Content-Security-Policy )"
             R"(content="default-src 'none'; style-src 'unsafe-inline'">)"
             "<title>gridtune on {0}</title><style>{1}</style>\n"
             "<h1>gridtune on {0}</h1><p class=dim>{2}</p>{3}{4}\n{5}</html>\n",
             source.machine, Html{report_style}, date_text(source.now), totals(entries),
             ranking(entries), sections)
      .markup;
}

}  // namespace gridtune::cli
