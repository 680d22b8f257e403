// From a plugin to a served launch, with the real CLI, daemon, worker and GPU.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "client/protocol/daemon_messages.hpp"
#include "client/protocol/json_fields.hpp"
#include "tests/support/home.hpp"
#include "tests/support/needs_gpu.hpp"

namespace gridtune::test {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::HasSubstr;
using testing::Not;

class GpuSweep : public NeedsGpu {
 protected:
  /// Whether or not the job succeeds.
  JobReport tune(Words arguments) const {
    arguments.insert(arguments.begin(), {"tune", "--json"});
    const Finished finished = home_.gridtune(arguments);
    const auto report = Json::parse(finished.out).get<JobReport>();
    EXPECT_EQ(finished.status, report.job.state == JobState::done ? 0 : 1) << finished;
    return report;
  }

  Home home_;
};

TEST_F(GpuSweep, ASeparateProgramLaunchesTheWinnersAndGetsTheRightAnswers) {
  const Finished before = home_.start("bin/gridtune-example", {}).wait();
  EXPECT_EQ(before.status, 0) << before;
  EXPECT_THAT(before.out, Not(HasSubstr(" tuned ")));

  const JobReport report =
      tune({built("plugins/dot.so"), built("plugins/histogram.so"), "--size", "2^22"});
  ASSERT_EQ(report.results.size(), 2U);
  EXPECT_EQ(report.results[0].timer, Timer::cupti);
  EXPECT_EQ(home_.gridtune({"stop"}).status, 0);

  const Finished after = home_.start("bin/gridtune-example", {}).wait();
  EXPECT_EQ(after.status, 0) << after;
  EXPECT_THAT(after.out, AllOf(testing::ContainsRegex("dot [^\n]* tuned "),
                               testing::ContainsRegex("histogram [^\n]* tuned ")));
}

TEST_F(GpuSweep, EveryBundledKernelIsTunedWithoutAFailure) {
  home_.json({"plugin", "add", "--bundled"});
  const JobReport report = tune({"--size", "1000003", "--size", "1001x777", "--size", "65x67x63"});
  EXPECT_EQ(report.results.size(), 9U);
  EXPECT_EQ(dump(report.failures), "[]");
  EXPECT_THAT(report.notes, Not(Contains(HasSubstr("fail"))));
}

TEST_F(GpuSweep, EveryPluginFeatureIsTunedWithoutAFalseAlarm) {
  const JobReport report = tune({built("tests/plugins/features.so"), "--size", "2^16"});
  EXPECT_EQ(dump(report.failures), "[]");
  EXPECT_EQ(report.results.size(), home_.json({"list"}).at("kernels").size());
  EXPECT_THAT(report.notes, Contains(HasSubstr("above 128 threads")));
}

TEST_F(GpuSweep, ASizeThatDoesNotFitIsDeferredAndTheOthersGoOn) {
  const JobReport report = tune({built("plugins/saxpy.so"), "--size", "2^20", "--size", "2^37"});
  EXPECT_EQ(report.job.state, JobState::done);
  EXPECT_EQ(report.results.size(), 1U);
  EXPECT_TRUE(report.failures.at(0).deferred) << dump(report.failures);
}

TEST_F(GpuSweep, APinnedBlockIsVerifiedAndOutlastsASweep) {
  home_.json({"plugin", "add", built("plugins/dot.so")});
  home_.json({"pin", "dot", "--size", "2^20", "--block", "96", "--blocks-per-sm", "2"});
  tune({"dot", "--size", "2^20"});
  const Json served = home_.json({"query", "dot", "--size", "2^20"});
  EXPECT_EQ(served.at("origin"), "pinned");
  EXPECT_EQ(served.at("block").at(0), 96);
}

TEST_F(GpuSweep, WithoutCuptiItTimesWithEventsAndSaysSo) {
  home_.set("GRIDTUNE_TIMER", "events");
  const JobReport report = tune({built("plugins/dot.so"), "--size", "2^20"});
  EXPECT_EQ(report.results.at(0).timer, Timer::events);
  EXPECT_THAT(report.notes, Contains(HasSubstr("CUPTI")));
}

TEST_F(GpuSweep, ColdModeAndCountersAreStoredWithTheResult) {
  const JobReport report =
      tune({built("plugins/saxpy.so"), "--size", "2^20", "--cold", "--counters"});
  const Result result = home_.json({"show", "saxpy"}).get<Shown>().result;
  EXPECT_EQ(result.cache, CacheMode::cold);
  if (result.counters) {
    EXPECT_GT(result.counters->achieved_occupancy, 0);
  } else {
    EXPECT_THAT(report.notes, Contains(HasSubstr("no counters")));
  }
}

}  // namespace
}  // namespace gridtune::test
