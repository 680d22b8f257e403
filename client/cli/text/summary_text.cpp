#include "client/cli/text/summary_text.hpp"

#include <algorithm>

#include "client/cli/text/phrases.hpp"
#include "client/cli/text/results_text.hpp"
#include "client/cli/text/text_table.hpp"
#include "client/model/text.hpp"

namespace gridtune::cli {
namespace {

void add_row(TextTable& table, const SummaryRow& row, const std::string& contract) {
  const std::string plugin = row.plugin.empty() ? "-" : row.plugin;
  if (row.winners != 0) {
    table.add({row.kernel, plugin, contract, std::to_string(row.winners), to_text(row.range),
               row.best_speed_up ? speed_up_text(*row.best_speed_up) : "none",
               device_words(row.device, row.recorded_on),
               joined({unless_none(row.stale, "stale"), unless_none(row.disturbed, "disturbed")})});
  }
  if (row.suspended != 0) {
    table.add(
        {row.kernel, plugin, contract, std::to_string(row.suspended), "suspended until checked"});
  } else if (row.winners == 0) {
    table.add({row.kernel, plugin, contract, "0", "not tuned"});
  }
}

std::string state_words(const Demand& row) {
  switch (row.state) {
    case DemandState::tuned:
      return "tuned";
    case DemandState::untuned:
      return "untuned";
    case DemandState::not_registered:
      return "not registered";
    case DemandState::differs:
      break;
  }
  return "differs from the tuned kernel: " + row.mismatch;
}

}  // namespace

std::string summary_text(const std::vector<Summary>& pages) {
  if (pages.empty()) {
    return "No kernels. Add some with `gridtune plugin add PATH`, or `--bundled`.\n";
  }
  TextTable table{{{"kernel"},
                   {"plugin"},
                   {"contract"},
                   {"sizes", Align::right},
                   {"range"},
                   {"best speed-up", Align::right},
                   {"device"},
                   {"to tune again"}}};
  for (const Summary& page : pages) {
    std::vector<std::string> contracts(page.contracts.size());
    std::ranges::transform(page.contracts, contracts.begin(), contract_words);
    for (const SummaryRow& row : page.rows) {
      add_row(table, row, contracts.at(row.contract));
    }
  }
  return table.text();
}

std::string demand_text(const std::vector<Demand>& demand) {
  if (demand.empty()) {
    return {};
  }
  TextTable table{{{"kernel"},
                   {"device"},
                   {"sizes"},
                   {"such as"},
                   {"launches", Align::right},
                   {"by default", Align::right},
                   {"now"}}};
  for (const Demand& row : demand) {
    table.add({row.kernel, row.device.name, to_text(row.range), to_text(row.size),
               std::to_string(row.launches), std::to_string(row.default_launches),
               state_words(row)});
  }
  return "\nApplications ask for:\n" + table.text();
}

}  // namespace gridtune::cli
