#include "client/formats/capture/trace_schedule.hpp"

#include <gtest/gtest.h>

#include <utility>

#include "client/formats/capture/survey_log.hpp"

namespace gridtune {
namespace {

using namespace std::chrono_literals;

/// A model of a program with one row, which waits for each launch that outlasts the launch call.
class Program {
 public:
  void launch(int times, std::chrono::nanoseconds duration) {
    for (int i = 0; i < times; ++i) {
      const Tracing tracing = schedule_.next(std::exchange(last_, duration) + 2us, 0, 1);
      ++counts.launches;
      true_ns_ += static_cast<double>(duration.count());
      if (tracing != Tracing::off) {
        counts.add_time(duration.count(), tracing, counts.launches);
      }
    }
  }

  [[nodiscard]] double error() const { return (counts.total_ns() / true_ns_) - 1; }

  SurveyCounts counts;

 private:
  TraceSchedule schedule_;
  std::chrono::nanoseconds last_ = 1h;
  double true_ns_ = 0;
};

TEST(TraceSchedules, TraceAllSlowLaunchesAndFewDenseOnes) {
  Program slow;
  slow.launch(10'000, 300us);
  EXPECT_EQ(slow.counts.timed.launches, 10'000U);
  Program dense;
  dense.launch(1'000'000, 2us);
  EXPECT_LT(dense.counts.timed.launches, 20'000U);
  EXPECT_NEAR(dense.error(), 0, 1e-9);
}

TEST(TraceSchedules, DoNotLetLongLaunchesStandForDenseOnes) {
  Program program;
  program.launch(1, 50ms);
  program.launch(200'000, 2us);
  EXPECT_NEAR(program.error(), 0, 1e-9);
  program.launch(200, 5ms);
  EXPECT_NEAR(program.error(), 0, 0.01);
}

TEST(SurveyCounts, TrustSpotChecksOverTheEdgeOfASample) {
  SurveyCounts counts{.launches = 1000};
  counts.add_time(1001, Tracing::as_a_sample, 5);
  counts.add_time(1, Tracing::as_a_spot_check, 999);
  EXPECT_DOUBLE_EQ(counts.total_ns(), 1002 + (998 * 2));
}

TEST(SurveyCounts, BelieveALongSpotCheckOnlyIfTheNextIsLongToo) {
  SurveyCounts counts{.launches = 1000};
  counts.add_time(10, Tracing::as_a_spot_check, 100);
  counts.add_time(1'000'000, Tracing::as_a_spot_check, 200);
  EXPECT_DOUBLE_EQ(counts.total_ns(), 1'000'010 + (998 * 110));
  counts.add_time(1'000'000, Tracing::as_a_spot_check, 700);
  EXPECT_DOUBLE_EQ(counts.total_ns(), 2'000'010 + (997 * 700'033));
}

TEST(TraceSchedules, SampleEveryPartOfALoop) {
  for (const int period : {1024, 8192, 8320}) {
    Program program;
    for (int step = 0; step < 8'000'000 / period; ++step) {
      program.launch(period / 2, 2us);
      program.launch(period / 2, 40us);
    }
    EXPECT_NEAR(program.error(), 0, 0.1) << period;
  }
}

}  // namespace
}  // namespace gridtune
