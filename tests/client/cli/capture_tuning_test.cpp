// What a recorded launch with no capture is told.
#include "client/cli/commands/capture_tuning.hpp"

#include <gtest/gtest.h>

namespace gridtune::cli {
namespace {

SurveyedLaunch unproved_and_not_captured(const RecordSettings& settings) {
  SurveyReport report;
  SurveyedLaunch& row = report.kernels.emplace_back();
  row.symbol = "waits";
  row.facts = {.obstacle = "it did not end within 3 s", .reason = "it reads %clock64"};
  choose_rows(report, settings, std::nullopt);
  return report.kernels.front();
}

TEST(ChosenRow, SaysWhyACaptureFailedIfItNeededNoProof) {
  const SurveyedLaunch row = unproved_and_not_captured({.captures = true});
  EXPECT_EQ(row.facts.obstacle, "it did not end within 3 s");
  EXPECT_FALSE(row.advice);
}

TEST(ChosenRow, SaysWhyItHasNoProofIfItNeededOne) {
  const SurveyedLaunch row = unproved_and_not_captured({.captures = true, .proves = true});
  EXPECT_EQ(row.facts.obstacle, "");
  EXPECT_EQ(row.advice.value().reason, "it reads %clock64");
}

}  // namespace
}  // namespace gridtune::cli
