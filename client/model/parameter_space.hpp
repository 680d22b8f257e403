// The compile-time parameters of a kernel, and the combinations of their values that are allowed.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "client/model/parameter_value.hpp"

namespace gridtune {

/// Numbers by their size, whatever their type, and then texts.
struct ValueLess {
  static double number(const ParameterValue& value) {
    return std::visit(
        []<class T>(const T& plain) {
          if constexpr (std::is_arithmetic_v<T>) {
            return static_cast<double>(plain);
          } else {
            return HUGE_VAL;
          }
        },
        value);
  }
  bool operator()(const ParameterValue& a, const ParameterValue& b) const {
    return number(a) != number(b) ? number(a) < number(b) : a < b;
  }
};

inline constexpr std::size_t max_parameters = 100;

struct Parameter {
  std::string name;
  std::vector<ParameterValue> values;  ///< distinct; numbers in rising order
};

/// For each parameter, an index into its values.
using Configuration = std::vector<std::uint32_t>;

inline Parameters values_of(const std::vector<Parameter>& parameters,
                            const Configuration& configuration) {
  Parameters values;
  for (std::size_t p = 0; p < parameters.size(); ++p) {
    values[parameters[p].name] = parameters[p].values[configuration[p]];
  }
  return values;
}

/// Nothing unless `values` has one of its values for each parameter.
inline std::optional<Configuration> configuration_of(const std::vector<Parameter>& parameters,
                                                     const Parameters& values) {
  Configuration configuration;
  for (const auto& [name, allowed] : parameters) {
    const auto given = values.find(name);
    const auto found =
        given != values.end() ? std::ranges::find(allowed, given->second) : allowed.end();
    if (found == allowed.end()) {
      return std::nullopt;
    }
    configuration.push_back(static_cast<std::uint32_t>(found - allowed.begin()));
  }
  return configuration;
}

struct ParameterSpace {
  std::vector<Parameter> parameters;
  std::vector<Configuration> configurations;  ///< distinct, and in rising order

  [[nodiscard]] std::optional<std::size_t> find(const Configuration& configuration) const {
    const auto found = std::ranges::lower_bound(configurations, configuration);
    return found != configurations.end() && *found == configuration
               ? std::optional<std::size_t>{found - configurations.begin()}
               : std::nullopt;
  }
};

}  // namespace gridtune
