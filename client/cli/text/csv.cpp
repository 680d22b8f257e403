#include "client/cli/text/csv.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "client/cli/text/heat_map.hpp"
#include "client/model/text.hpp"
#include "client/protocol/json_fields.hpp"

namespace gridtune::cli {
namespace {

/// A spreadsheet would run text that starts like a formula, quoted or not.
std::string cell(const std::string& value) {
  std::string text = printable(value);
  if (const std::size_t first = text.find_first_not_of(' ');
      first != std::string::npos &&
      std::string_view{"=+-@"}.find(text[first]) != std::string_view::npos) {
    text.insert(0, "'");
  }
  if (text.find_first_of(",;\"") == std::string::npos) {
    return text;
  }
  std::string quoted = "\"";
  for (const char c : text) {
    quoted.append(c == '"' ? 2 : 1, c);
  }
  return quoted + '"';
}

template <class Triple>
std::string sides(const Triple& triple) {
  return fmt::format("{},{},{}", triple.x, triple.y, triple.z);
}

std::string policy_cells(const Policy& policy) {
  return fmt::format("{},{},{:g}", sides(policy.block), strategy_word(policy.strategy),
                     policy.blocks_per_sm);
}

std::string number(std::optional<double> value, int decimals) {
  return value ? fmt::format("{:.{}f}", *value, decimals) : "";
}

std::string median_cell(const std::vector<double>& samples) {
  return number(samples.empty() ? std::nullopt : std::optional{median(samples)}, 1);
}

}  // namespace

std::string winners_csv(const std::vector<KernelInfo>& kernels) {
  const std::string heading =
      "kernel,device,replayed,size_x,size_y,size_z,min_x,min_y,min_z,max_x,max_y,max_z,block_x,"
      "block_y,block_z,strategy,blocks_per_sm,time_ns,default_time_ns,speed_up,pinned,stale,"
      "disturbed,parameters\r\n";
  std::string csv = heading;
  for (const KernelInfo& kernel : kernels) {
    if (kernel.devices.empty()) {
      csv += cell(kernel.spec.name) + std::string(std::ranges::count(heading, ','), ',') + "\r\n";
    }
    for (const Served& served : kernel.devices) {
      const DeviceModel& device = served.target.device.model;
      for (const Result& winner : served.winners) {
        csv += fmt::format(
            "{},{},{},{},{},{},{},{:.1f},{},{},{},{},{},{}\r\n", cell(kernel.spec.name),
            cell(device.name), device.replayed(), sides(winner.size), sides(winner.range.min),
            sides(winner.range.max), policy_cells(winner.policy), winner.time_ns,
            number(winner.default_time_ns, 1), number(speed_up(winner).value_or(1), 3),
            winner.pinned, winner.stale, winner.disturbed, cell(to_text(winner.parameters)));
      }
    }
  }
  return csv;
}

std::string measurements_csv(const Shown& shown) {
  const DeviceModel& device = shown.served.target.device.model;
  std::string csv =
      "kernel,device,replayed,size_x,size_y,size_z,block_x,block_y,block_z,strategy,blocks_per_sm,"
      "grid_x,grid_y,grid_z,screening_ns,burst_ns,winner,default,outcome,detail,stale,"
      "disturbed,parameters\r\n";
  const Parameters usual = shown.served.target.variant.value_or(Variant{}).parameters;
  for (const Measurement& measured : shown.measurements) {
    csv += fmt::format(
        "{},{},{},{},{},{},{},{},{},{},{},{},{},{},{}\r\n", cell(shown.spec.name),
        cell(device.name), device.replayed(), sides(shown.result.size),
        policy_cells(measured.policy), sides(measured.launch.grid), median_cell(measured.screening),
        median_cell(measured.bursts),
        measured.launch == shown.result.launch && measured.parameters == shown.result.parameters,
        measured.policy == shown.result.default_policy && measured.parameters == usual,
        Json(measured.outcome).get<std::string>(), cell(measured.detail), shown.result.stale,
        shown.result.disturbed, cell(to_text(measured.parameters)));
  }
  return csv;
}

}  // namespace gridtune::cli
