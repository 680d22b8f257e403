// Sweeps on a GPU that another program uses, or that throttles.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "tests/daemon/tuning/model_bench.hpp"

namespace gridtune {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

/// From look `first` to look `last`, the GPU is disturbed, and 1024 threads seem by far the best.
class DisturbedBench {
 public:
  DisturbedBench(int first, int last, Disturbance kind = Disturbance::other_program) {
    const auto disturbed = [this, first, last] { return looks >= first && looks <= last; };
    bench.time = [disturbed](const Size& size, const Launch& launch) {
      return bowl(size, launch) * (disturbed() && launch.block.x != 1024 ? 10 : 1);
    };
    bench.look = [this, disturbed, kind] {
      const bool seen = disturbed();
      ++looks;
      return seen ? kind : Disturbance::none;
    };
  }

  ModelBench bench;
  int looks = 0;
};

SweepPlan after_a_quiet_sweep(std::vector<Size> sizes) {
  ModelBench quiet;
  SweepPlan plan = plan_for(strided, std::move(sizes));
  plan.incumbents = sweep(quiet, plan_for(strided, {big})).results;
  return plan;
}

TEST(Disturbances, APassingOneCostsItsSamplesAndNothingElse) {
  for (int first = 0; first < 8; ++first) {
    DisturbedBench gpu{first, first + 1};
    const Swept swept = sweep(gpu.bench, plan_for(strided, {big}));
    EXPECT_EQ(swept.results.at(0).policy, Policy::capped(384, 4)) << first;
    EXPECT_FALSE(swept.results[0].disturbed);
    EXPECT_THAT(swept.notes, IsEmpty());
    for (const Measurement& measured : swept.measurements.at(0)) {
      for (const double ns : measured.screening) {
        EXPECT_LT(ns, 2 * bowl(big, measured.launch));
      }
    }
  }
}

TEST(Disturbances, ALastingOneWarnsAndTheIncumbentStays) {
  for (const auto& [kind, words] : {std::pair{Disturbance::other_program, "another program"},
                                    std::pair{Disturbance::throttled, "throttling"}}) {
    DisturbedBench gpu{2, INT_MAX, kind};
    const Swept swept = sweep(gpu.bench, after_a_quiet_sweep({big, (1 << 22) + 4096}));
    EXPECT_THAT(swept.results, IsEmpty());
    EXPECT_THAT(swept.withdrawals, IsEmpty());
    ASSERT_EQ(swept.failures.size(), 2U);
    EXPECT_TRUE(swept.failures[0].deferred);
    EXPECT_THAT(swept.failures[0].reason, HasSubstr(words));
    EXPECT_THAT(swept.notes, ElementsAre(HasSubstr(words)));
    EXPECT_EQ(gpu.looks, 2 + 4 + 1) << "three retries, and then one look for each size";
  }
}

TEST(Disturbances, ASizeWithoutAWinnerGetsAMarkedOneThatTakesNoSizeFromAnother) {
  DisturbedBench gpu{0, INT_MAX};
  const Swept swept = sweep(gpu.bench, after_a_quiet_sweep({1 << 14, 3 << 22}));
  ASSERT_EQ(swept.results.size(), 2U);
  EXPECT_TRUE(swept.results[0].disturbed);
  EXPECT_NE(swept.results[0].range.min, swept.results[0].range.max);
  EXPECT_EQ(swept.results[1].range, (SizeRange{3 << 22, 3 << 22}));
}

TEST(Disturbances, SizesAfterItsEndAreClean) {
  DisturbedBench gpu{0, 3};
  const Swept swept = sweep(gpu.bench, plan_for(strided, {1 << 18, big}));
  EXPECT_TRUE(swept.results.at(0).disturbed);
  EXPECT_FALSE(swept.results.at(1).disturbed);
  EXPECT_EQ(swept.results[1].policy, Policy::capped(384, 4));
}

TEST(Disturbances, ASweepThatYieldsEndsAtTheFirstWhereverItFalls) {
  SweepPlan plan = plan_for(strided, {big});
  plan.options.yields = true;
  DisturbedBench quiet{INT_MAX, INT_MAX};
  ASSERT_EQ(sweep(quiet.bench, plan).results.at(0).policy, Policy::capped(384, 4));
  for (int first = 0; first < quiet.looks; ++first) {
    DisturbedBench gpu{first, first};
    EXPECT_THROW(sweep(gpu.bench, plan), GpuTaken) << first;
    EXPECT_EQ(gpu.looks, first + 1);
  }
}

TEST(Disturbances, ASweepThatYieldsLooksOftenEvenWithASlowKernel) {
  ModelBench bench;
  bench.time = [](const Size&, const Launch& launch) { return bowl(0, launch) * 1e4; };
  double last_look_ns = 0;
  double longest_ns = 0;
  bench.look = [&] {
    longest_ns = std::max(longest_ns, bench.gpu_ns - std::exchange(last_look_ns, bench.gpu_ns));
    return Disturbance::none;
  };
  SweepPlan plan = plan_for(strided, {big});
  plan.options = {.exhaustive = true, .yields = true};
  ASSERT_EQ(sweep(bench, plan).results.size(), 1U);
  EXPECT_GT(bench.gpu_ns, 10e9);
  EXPECT_LT(longest_ns, 0.4e9);
}

}  // namespace
}  // namespace gridtune
