#include "client/cli/text/phrases.hpp"
#include "client/cli/text/results_text.hpp"
#include "client/cli/text/survey.hpp"
#include "client/cli/text/text_table.hpp"
#include "client/model/text.hpp"

namespace gridtune::cli {
namespace {

constexpr std::size_t most_rows_of_a_kind = 12;

bool is_changed(const SurveyedLaunch& row) {
  return row.facts.asked && (*row.facts.asked != row.launch || row.facts.is_rewritten);
}

std::string why_untuned(const SurveyedLaunch& row) {
  if (row.advice && !row.advice->stored_as.empty()) {
    return "tuned now, for the next run";
  }
  const std::string& reason = row.advice ? row.advice->reason : row.facts.reason;
  if (!reason.empty() && (row.advice || row.facts.name.empty())) {
    return "no proof: " + reason;
  }
  return row.obstacle().empty() ? "no winner; `gridtune run --tune` looks for one" : row.obstacle();
}

}  // namespace

std::string served_text(const SurveyReport& report) {
  TextTable changed{{{"changed"},
                     {"launches", Align::right},
                     {"the program's launch"},
                     {"ran as"},
                     {"GPU time", Align::right},
                     {"saved", Align::right}}};
  TextTable untuned{{{"untuned"}, {"share", Align::right}, {"launch"}, {""}}};
  std::size_t changed_rows = 0;
  std::size_t untuned_rows = 0;
  for (const SurveyedLaunch& row : report.kernels) {
    if (is_changed(row) && ++changed_rows <= most_rows_of_a_kind) {
      changed.add({table_name(row.kernel), std::to_string(row.launches),
                   to_text(row.facts.asked.value()),
                   to_text(row.launch) + (row.facts.is_rewritten ? ", rewritten" : ""),
                   time_text(row.time_ns), '~' + time_text(row.saved_ns())});
    } else if (!row.facts.asked && row.share >= least_tuned_share &&
               ++untuned_rows <= most_rows_of_a_kind) {
      untuned.add(
          {table_name(row.kernel), percent_text(row.share), to_text(row.launch), why_untuned(row)});
    }
  }
  const auto table_text = [](const TextTable& table, std::size_t rows) {
    const std::size_t more = rows - std::min(rows, most_rows_of_a_kind);
    return (rows == 0 ? "" : '\n' + table.text()) +
           (more == 0 ? ""
                      : fmt::format("and {}, which --json lists\n", counted(more, "lighter row")));
  };
  const double total_ns = report.sum_of(&SurveyedLaunch::time_ns);
  const double saved_ns = report.sum_of(&SurveyedLaunch::saved_ns);
  const auto launches_if = [&report](auto is_counted) {
    return report.sum_of([&](const SurveyedLaunch& row) {
      return is_counted(row) ? static_cast<double>(row.launches) : 0;
    });
  };
  return line(fmt::format(
             "gridtune: changed {:.0f} of {:.0f} launches; {} took {} of GPU time{}",
             launches_if(is_changed), launches_if([](const SurveyedLaunch&) { return true; }),
             report.program, time_text(total_ns),
             changed_rows == 0
                 ? ""
                 : fmt::format(", in place of about {}", time_text(total_ns + saved_ns)))) +
         table_text(changed, changed_rows) + table_text(untuned, untuned_rows) +
         notes_text(report.notes);
}

}  // namespace gridtune::cli
