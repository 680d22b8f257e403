#include "daemon/tuning/calls/proposals.hpp"

#include "client/model/error.hpp"
#include "daemon/tuning/variants/parameter_search.hpp"

namespace gridtune {
namespace {

/// Only finalists have bursts, so screening is what all configurations can be compared by.
std::optional<double> screened_time(const Measurement& measurement) {
  return measurement.outcome == Outcome::ok && !measurement.screening.empty()
             ? std::optional{std::ranges::min(measurement.screening)}
             : std::nullopt;
}

}  // namespace

std::vector<std::size_t> propose_configurations(const std::vector<Parameter>& parameters,
                                                std::string_view allowed,
                                                std::span<const Measurement> measured,
                                                std::size_t count) {
  double combinations = 1;
  for (const Parameter& parameter : parameters) {
    combinations *= static_cast<double>(parameter.values.size());
  }
  if (parameters.empty() || parameters.size() > max_parameters ||
      combinations != static_cast<double>(allowed.size())) {
    throw UsageError("\"allowed\" needs a digit for each combination of 1 to {} parameters",
                     max_parameters);
  }
  ParameterSpace space{parameters};
  std::vector<std::size_t> positions;
  for (std::size_t position = 0; position < allowed.size(); ++position) {
    if (allowed[position] == '1') {
      Configuration& configuration = space.configurations.emplace_back(parameters.size());
      for (std::size_t p = parameters.size(), rest = position; p-- > 0;) {
        configuration[p] = static_cast<std::uint32_t>(rest % parameters[p].values.size());
        rest /= parameters[p].values.size();
      }
      positions.push_back(position);
    }
  }
  // Each round needs a seed of its own, or it would draw the same candidates again.
  ParameterSearch search{space, measured.size()};
  for (const Measurement& each : measured) {
    const auto configuration = configuration_of(parameters, each.parameters);
    if (const auto index = configuration ? space.find(*configuration) : std::nullopt) {
      search.record(*index, screened_time(each));
    }
  }
  std::vector<std::size_t> proposed;
  while (const auto next = proposed.size() < count ? search.propose() : std::nullopt) {
    search.reserve(*next);
    proposed.push_back(positions[*next]);
  }
  return proposed;
}

}  // namespace gridtune
