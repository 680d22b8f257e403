#include "client/cli/text/demand_text.hpp"

#include "client/cli/text/text_table.hpp"
#include "client/model/text.hpp"

namespace gridtune::cli {
namespace {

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
