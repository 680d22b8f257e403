#include "daemon/worker/cuda/tolerance.hpp"

#include <gtest/gtest.h>

#include <limits>

namespace gridtune::worker {
namespace {

constexpr double poison = std::numeric_limits<double>::quiet_NaN();
constexpr Tolerance floats{.absolute = 0,
                           .relative = 1e-4,
                           .usual = 1e-4,
                           .least_scale = 1e-34,
                           .least_share = 0.02,
                           .race_ratio = 0.32};

Response response(double sensitivity, double noise) {
  return {to_magnitude(sensitivity), to_magnitude(noise)};
}

Agreement judged(double actual, double expected, const Movement& movement = {}) {
  return agreement(floats, actual, expected, poison, movement);
}

TEST(Tolerance, AnElementIsJudgedByItsOwnMagnitude) {
  for (const double expected : {1e-20, -1.0, 1e30}) {
    EXPECT_EQ(judged(expected * (1 + 9e-5), expected), Agreement::close);
    EXPECT_EQ(judged(expected * (1 + 2e-4), expected), Agreement::apart);
  }
  EXPECT_EQ(judged(poison, poison), Agreement::close);
  EXPECT_EQ(judged(poison, 1), Agreement::apart);
  EXPECT_EQ(judged(1e38, INFINITY), Agreement::apart);
}

TEST(Tolerance, ASumThatCancelsMayDifferByItsSensitivityAndSurelyByItsNoise) {
  const Movement sum{.to_ordinary = response(1e-3, 1e-6)};
  EXPECT_EQ(judged(1e-5, 0, sum), Agreement::noisy);
  EXPECT_EQ(judged(5e-4, 0, sum), Agreement::plausible);
  EXPECT_EQ(judged(2e-3, 0, sum), Agreement::apart);
}

TEST(Tolerance, AJumpAtASentinelExcusesNothingAndCostsNothing) {
  const Movement jumps{.to_ordinary = response(1e-3, 1e-6), .to_special = response(1e4, 2e4)};
  EXPECT_EQ(judged(0.75, 1.5, jumps), Agreement::apart);
  EXPECT_EQ(judged(1e-5, 0, jumps), Agreement::noisy);
  EXPECT_EQ(judged(5e-4, 0, {.to_special = response(1e-3, 1e-6)}), Agreement::plausible);
}

TEST(Tolerance, AtomicsMayVaryFromRunToRunAndARaceMayNot) {
  EXPECT_EQ(judged(2e-4, 0, {to_magnitude(1e-4), response(1e-3, 1e-6)}), Agreement::noisy);
  EXPECT_EQ(judged(1.1, 1, {to_magnitude(0.2), response(0.25, 0.4)}), Agreement::apart);
}

TEST(Tolerance, AnUpdateInPlaceIsJudgedByTheUpdate) {
  EXPECT_EQ(agreement(floats, 1, 1 + 5e-5, 1, {}), Agreement::apart);
  EXPECT_EQ(agreement(floats, 1 + 5.1e-5, 1 + 5e-5, 1, {}), Agreement::close);
}

TEST(Tolerance, ADeclaredZeroAllowsNothing) {
  Tolerance exact = floats;
  exact.relative = 0;
  EXPECT_EQ(agreement(exact, 1e-9, 0, poison, {.to_ordinary = response(1e-3, 1e-6)}),
            Agreement::apart);
}

TEST(Tolerance, PlausibleErrorsInMostOfTheElementsThatDifferAreAMistake) {
  EXPECT_FALSE(is_systematic({.differing = 1, .plausible = 1, .shrunk = 1}));
  EXPECT_FALSE(is_systematic({.differing = 1000, .plausible = 300, .shrunk = 150, .grown = 150}));
  EXPECT_TRUE(is_systematic({.differing = 1000, .plausible = 900, .shrunk = 450, .grown = 450}));
}

TEST(Tolerance, NoiseThatMovesNearlyAllElementsOneWayIsAMistake) {
  EXPECT_FALSE(is_systematic({.differing = 1000, .shrunk = 750, .grown = 250}));
  EXPECT_TRUE(is_systematic({.differing = 1000, .shrunk = 990, .grown = 10}));
  EXPECT_TRUE(is_systematic({.differing = 1000, .grown = 40}));
}

}  // namespace
}  // namespace gridtune::worker
