#include "client/cli/text/export_formats.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cctype>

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

constexpr double ns_per_ms = 1e6;

/// Other tuners know only parameters, so the block and grid become parameters under Kernel Tuner's
/// names.
Parameters configuration(Parameters parameters, const Contract& contract, const Policy& policy) {
  constexpr std::array names{"block_size_x", "block_size_y", "block_size_z"};
  const std::vector<Dim3> blocks = candidate_blocks(contract, max_block_threads);
  for (unsigned axis = 0; axis < 3; ++axis) {
    const bool is_only_key = axis == 0 && parameters.empty();
    if (is_only_key || std::ranges::any_of(blocks, [&](Dim3 block) {
          return block[axis] != blocks.front()[axis];
        })) {
      parameters.emplace(names.at(axis), std::int64_t{policy.block[axis]});
    }
  }
  if (may_cap_grid(contract)) {
    parameters.emplace("blocks_per_sm", policy.blocks_per_sm);
  }
  return parameters;
}

const char* invalidity(Outcome outcome) {
  switch (outcome) {
    case Outcome::ok:
      return "correct";
    case Outcome::uncompiled:
      return "compile";
    case Outcome::wrong:
      return "correctness";
    case Outcome::hung:
      return "timeout";
    default:
      return "runtime";
  }
}

Json extents_of(const Size& size, const Contract& contract) {
  Json extents = size;
  extents.erase(extents.begin() + contract.dimensions, extents.end());
  return extents;
}

}  // namespace

std::string winners_csv(const std::vector<KernelInfo>& kernels) {
  const std::string heading =
      "kernel,device,replayed,size_x,size_y,size_z,min_x,min_y,min_z,max_x,max_y,max_z,block_x,"
      "block_y,block_z,strategy,blocks_per_sm,time_ns,default_time_ns,speed_up,pinned,stale,"
      "disturbed,parameters,gb_per_s,share_of_peak,fits_in_l2,default_is_assumed\r\n";
  std::string csv = heading;
  for (const KernelInfo& kernel : kernels) {
    if (kernel.devices.empty()) {
      csv += cell(kernel.spec.name) + std::string(std::ranges::count(heading, ','), ',') + "\r\n";
    }
    for (const Served& served : kernel.devices) {
      const DeviceModel& device = served.target.device.model;
      for (const Result& winner : served.winners) {
        csv += fmt::format(
            "{},{},{},{},{},{},{},{:.1f},{},{},{},{},{},{},{},{},{},{}\r\n", cell(kernel.spec.name),
            cell(device.name), device.replayed(), sides(winner.size), sides(winner.range.min),
            sides(winner.range.max), policy_cells(winner.policy), winner.time_ns,
            number(winner.default_time_ns, 1), number(speed_up(winner).value_or(1), 3),
            winner.pinned, winner.stale, winner.disturbed, cell(to_text(winner.parameters)),
            number(gb_per_s(winner), 1), number(share_of_peak(winner), 3), winner.fits_in_l2,
            winner.default_is_assumed);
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

std::string t4_results(const Shown& shown) {
  Json results = Json::array();
  for (const Measurement& measured : shown.measurements) {
    std::vector<double> times = measured.bursts.empty() ? measured.screening : measured.bursts;
    std::ranges::for_each(times, [](double& time) { time /= ns_per_ms; });
    const bool ran = measured.outcome == Outcome::ok;
    if (ran && times.empty()) {
      continue;
    }
    results.push_back({{"configuration",
                        configuration(measured.parameters, shown.served.contract, measured.policy)},
                       {"times", {{"runtimes", times}}},
                       {"invalidity", invalidity(measured.outcome)},
                       {"correctness", ran ? 1 : 0},
                       {"objectives", {"time"}},
                       {"measurements",
                        {{{"name", "time"},
                          {"value", ran ? Json(median(times)) : Json(measured.detail)},
                          {"unit", "ms"}}}}});
  }
  return dump({{"schema_version", "1.0.0"},
               {"metadata", {{"timeunit", "milliseconds"}, {"autotuner", "gridtune"}}},
               {"kernel_name", shown.spec.name},
               {"device_name", shown.result.device},
               {"problem_size", extents_of(shown.result.size, shown.served.contract)},
               {"results", results}},
              1) +
         '\n';
}

std::string wisdom_text(const std::string& kernel, const std::vector<Served>& devices) {
  Json names = Json::array();
  std::string lines;
  for (const Served& served : devices) {
    const Device& device = served.target.device;
    for (const Result& winner : served.winners) {
      Json values = Json::array();
      names.clear();
      for (const auto& [name, value] :
           configuration(winner.parameters, served.contract, winner.policy)) {
        names.push_back(name);
        values.push_back(value);
      }
      lines += dump({{"config", values},
                     {"problem_size", extents_of(winner.size, served.contract)},
                     {"time", winner.time_ns / ns_per_ms},
                     {"environment",
                      {{"device_name", device.model.name},
                       {"compute_capability", std::to_string(device.model.architecture())}}}}) +
               '\n';
    }
  }
  return dump({{"version", "1.0"},
               {"objective", "time"},
               {"key", kernel},
               {"tunable_parameters", names}}) +
         '\n' + lines;
}

std::string wisdom_file_name(std::string kernel) {
  std::ranges::replace_if(
      kernel, [](unsigned char c) { return std::isalnum(c) == 0 && c != '-' && c != '.'; }, '_');
  return kernel + ".wisdom";
}

}  // namespace gridtune::cli
