#include "daemon/tuning/variants/parameter_search.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <functional>
#include <set>

namespace gridtune {
namespace {

using Clock = std::function<std::optional<double>(const Configuration&)>;

/// Every combination, with the values 1 to `count` for each parameter.
ParameterSpace grid_of(const std::vector<std::uint32_t>& counts) {
  ParameterSpace space{.configurations = {{}}};
  for (const std::uint32_t count : counts) {
    Parameter& parameter = space.parameters.emplace_back();
    std::vector<Configuration> longer;
    for (std::uint32_t value = 0; value < count; ++value) {
      parameter.values.emplace_back(std::int64_t{value} + 1);
      for (const Configuration& start : space.configurations) {
        longer.emplace_back(start).push_back(value);
      }
    }
    space.configurations = std::move(longer);
  }
  std::ranges::sort(space.configurations);
  return space;
}

std::vector<std::size_t> search(const ParameterSpace& space, const Clock& clock, std::size_t budget,
                                std::uint64_t seed = 0) {
  ParameterSearch search{space, seed};
  std::vector<std::size_t> tried;
  while (tried.size() < budget) {
    const std::optional<std::size_t> next = search.propose();
    if (!next) {
      break;
    }
    search.record(*next, clock(space.configurations[*next]));
    tried.push_back(*next);
  }
  return tried;
}

/// Two sizes that trade off, a method in no order, a switch that pays only under one method, a
/// parameter that does nothing, and a corner that fails. One in 8,000 has the least time, 1.
std::optional<double> kernel_time(const Configuration& c) {
  if (c[0] * c[1] > 200) {
    return std::nullopt;
  }
  constexpr std::array methods{1.3, 1.1, 1.6, 1.0, 1.2};
  const double switched = (c[3] == 1) == (c[2] == 3) ? 1 : 1.15;
  return methods.at(c[2]) * switched * (1 + (0.04 * std::abs(c[0] - 27.0))) *
         (1 + (0.05 * std::abs(c[1] - 5.0)));
}

TEST(ParameterSearch, FindsTheBestOfEightyThousandInTwoHundredMeasurements) {
  const ParameterSpace space = grid_of({40, 20, 5, 2, 10});
  for (std::uint64_t seed = 0; seed < 4; ++seed) {
    double least = 100;
    for (const std::size_t i : search(space, kernel_time, 200, seed)) {
      least = std::min(least, kernel_time(space.configurations[i]).value_or(least));
    }
    EXPECT_EQ(least, 1) << "seed " << seed;
  }
}

TEST(ParameterSearch, TriesEachConfigurationOnceWhateverTheTimes) {
  const std::vector<Clock> clocks{[](const auto&) { return std::nullopt; },
                                  [](const auto&) { return 5.0; },
                                  [](const Configuration& c) { return std::pow(1e6, c[0]); }};
  for (const auto& counts : std::vector<std::vector<std::uint32_t>>{{1}, {13}, {1, 2}, {8, 8, 6}}) {
    const ParameterSpace space = grid_of(counts);
    for (const Clock& clock : clocks) {
      const std::vector<std::size_t> tried = search(space, clock, SIZE_MAX);
      EXPECT_EQ(tried.size(), space.configurations.size());
      EXPECT_EQ(std::set(tried.begin(), tried.end()).size(), tried.size());
    }
  }
}

TEST(ParameterSearch, ItsSeedDecidesItsCourse) {
  const ParameterSpace space = grid_of({40, 20, 5, 2});
  EXPECT_EQ(search(space, kernel_time, 40, 7), search(space, kernel_time, 40, 7));
  EXPECT_NE(search(space, kernel_time, 40, 7), search(space, kernel_time, 40, 8));
}

}  // namespace
}  // namespace gridtune
