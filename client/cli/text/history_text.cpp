#include "client/cli/text/history_text.hpp"

#include <array>

#include "client/cli/text/listings.hpp"
#include "client/cli/text/phrases.hpp"
#include "client/cli/text/results_text.hpp"
#include "client/cli/text/text_table.hpp"
#include "client/model/text.hpp"

namespace gridtune::cli {

const char* cause_words(Cause cause) {
  constexpr std::array words{"tuned", "pinned", "unpinned", "rolled back", "imported"};
  return words.at(static_cast<std::size_t>(cause));
}

std::string ending_words(const WinnerPeriod& period) {
  if (period.until) {
    return date_text(*period.until) + (period.failed ? ", when it failed verification" : "");
  }
  if (!period.current_code) {
    return "the kernel changed";
  }
  return period.suspended ? "suspended until it is verified again" : "now";
}

std::string history_text(const std::vector<WinnerPeriod>& history) {
  if (history.empty()) {
    return "Nothing has been served for it.\n";
  }
  TextTable table{{{"size", Align::right},
                   {"policy"},
                   {"speed-up", Align::right},
                   {"how"},
                   {"from"},
                   {"until"},
                   {"device"}}};
  for (const WinnerPeriod& period : history) {
    const Result& result = period.result;
    const auto gain = speed_up(result);
    table.add({to_text(result.size), choice_text(result), gain ? speed_up_text(*gain) : "none",
               cause_words(period.cause), date_text(period.since), ending_words(period),
               result.device});
  }
  return table.text();
}

std::string changes_text(const Changes& changes) {
  TextTable table{{{"size", Align::right}, {"now served"}, {"for"}, {"device"}}};
  for (const Result& result : changes.served) {
    table.add({to_text(result.size), joined({choice_text(result), result.pinned ? "pinned" : ""}),
               to_text(result.range), result.device});
  }
  for (const Result& result : changes.withdrawn) {
    table.add({to_text(result.size), "no winner", to_text(result.range), result.device});
  }
  const bool same = changes.served.empty() && changes.withdrawn.empty();
  return (same ? "It was so already.\n" : table.text()) + notes_text(changes.notes);
}

}  // namespace gridtune::cli
