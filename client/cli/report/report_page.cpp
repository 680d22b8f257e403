#include "report_page.hpp"

#include <algorithm>
#include <cmath>
#include <tuple>

#include "history_text.hpp"
#include "listings.hpp"
#include "phrases.hpp"
#include "report_style.hpp"
#include "results_text.hpp"
#include "savings.hpp"
#include "speed_up_chart.hpp"
#include "sweep_details.hpp"

namespace gridtune::cli {
namespace {

/// One kernel on one device model.
struct Entry {
  const KernelSpec* spec;
  const Served* served;
  Savings savings;
  double best_gain = 1;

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
  std::vector<Entry> entries;
  for (const KernelInfo& kernel : source.kernels) {
    for (const Served& served : kernel.devices) {
      if (!served.winners.empty()) {
        entries.push_back({&kernel.spec, &served,
                           estimate_savings(kernel.spec.name, served, source.demand),
                           gain_of(std::ranges::max(served.winners, {}, gain_of))});
      }
    }
  }
  std::ranges::stable_sort(entries, std::greater{}, [](const Entry& entry) {
    return std::tuple{!entry.replayed(), entry.savings.saved_ns, entry.best_gain};
  });
  return entries;
}

/// Replayed results count in none of these.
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
  Html rows;
  for (std::size_t i = 0; const Entry& entry : entries) {
    rows +=
        html("<tr><td><a href=#k{}>{}</a><td class=text>{}<td>{}<td>{}<td>{}<td>{}", i++,
             entry.spec->name, device_words(entry.device().model.name, entry.device().recorded_on),
             entry.served->winners.size(), gain_text(entry.best_gain), entry.savings.launches,
             saved_text(entry.savings));
  }
  if (entries.empty()) {
    return rows;
  }
  return html(
      "<table class=figures id=ranking><tr><th>Kernel<th class=text>Device<th>Sizes"
      "<th>Best speed-up<th>Launches<th>Saved{}</table><p class=dim>Each launch that was served a "
      "winner is credited with that winner's measured gain over the kernel's default launch.</p>",
      rows);
}

Html sweeps(const ReportSource& source, const Entry& entry) {
  const std::vector<Result>& winners = entry.served->winners;
  // The one that starts open has a gain to show, and a map that is well filled.
  const auto best = std::ranges::max_element(winners, {}, [](const Result& winner) {
    return std::sqrt(gain_of(winner)) * winner.evaluations;
  });
  Html list = html(
      "<div class=heading><span>Size</span><span>Winner</span><span>Time</span><span>Default</span>"
      "<span>Speed-up</span><span>Served for</span></div>");
  for (const Result& winner : winners) {
    const Shown shown = source.show({entry.spec->name, entry.device().model.name, winner.size});
    list += html(
        "<details{}><summary><span>{}</span><span>{}</span><span>{}</span><span>{}</span>"
        "<span>{}</span><span>{}</span></summary><div>{}</div></details>",
        &winner == &*best ? " open" : "", to_text(winner.size), choice_text(winner),
        time_text(winner.time_ns),
        winner.default_time_ns ? time_text(*winner.default_time_ns) : "–",
        gain_text(gain_of(winner)), joined({to_text(winner.range), remarks(winner)}, "; "),
        sweep_details(shown));
  }
  return list;
}

/// A size's first winner is no news if it still stands.
Html history(const ReportSource& source, const Entry& entry) {
  const std::vector<Tenure> tenures = source.history({entry.spec->name, entry.device().model.name});
  Html rows;
  for (const Tenure& tenure : tenures) {
    const auto same_size = [&](const Tenure& t) { return t.result.size == tenure.result.size; };
    if (tenure.until || tenure.cause != Cause::tuned ||
        std::ranges::count_if(tenures, same_size) > 1) {
      rows += html(
          "<tr><td>{}<td class=text>{}<td class=text>{}<td class=text>{}<td class=text>{}<td>{}",
          to_text(tenure.result.size), date_text(tenure.since), ending_words(tenure),
          cause_words(tenure.cause), choice_text(tenure.result), gain_text(gain_of(tenure.result)));
    }
  }
  return html("<h3>History</h3>{}",
              rows.markup.empty()
                  ? html("<p class=dim>No winner has changed. The last was stored on {}.</p>",
                         date_text(entry.served->updated))
                  : html("<table class=figures><tr><th>Size<th class=text>From<th class=text>Until"
                         "<th class=text>How<th class=text>Policy<th>Speed-up{}</table>",
                         rows));
}

Html section(const ReportSource& source, const Entry& entry, std::size_t index) {
  const FunctionInfo& function = entry.served->target.function;
  return html(
      "<section id=k{}><h2>{}</h2><p class=dim>{} · {} · {} · {} bytes of static shared memory</p>"
      "{}<h3>Speed-up against elements</h3>{}<h3>Sweeps</h3>{}{}</section>\n",
      index, entry.spec->name, device_words(entry.device().model.name, entry.device().recorded_on),
      contract_words(entry.served->contract), counted(function.registers, "register"),
      function.static_shared_bytes,
      entry.replayed() ? html("<p class=replayed>Replayed from a recording. These results are "
                              "never served to a real GPU.</p>")
                       : Html{},
      speed_up_chart(entry.served->winners), sweeps(source, entry), history(source, entry));
}

}  // namespace

std::string report_page(const ReportSource& source) {
  const std::vector<Entry> entries = ranked_entries(source);
  Html sections;
  for (std::size_t i = 0; i < entries.size(); ++i) {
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
