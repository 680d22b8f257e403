#include "client/cli/text/peer_formats.hpp"

#include <algorithm>
#include <array>
#include <cctype>

#include "client/cli/text/heat_map.hpp"
#include "client/protocol/json_fields.hpp"

namespace gridtune::cli {
namespace {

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
