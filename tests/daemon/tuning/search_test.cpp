#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <set>

#include "daemon/tuning/launches/size_points.hpp"
#include "daemon/tuning/measure/recording.hpp"
#include "daemon/tuning/measure/space.hpp"
#include "daemon/tuning/measure/statistics.hpp"
#include "tests/daemon/tuning/model_bench.hpp"

namespace gridtune {
namespace {

using testing::Contains;
using testing::HasSubstr;

constexpr Policy best = Policy::capped(384, 4);

double flat(const Size& /*size*/, const Launch& /*launch*/) { return 10'000; }

TEST(Statistics, AnInterruptedSampleIsLeftOut) {
  EXPECT_NEAR(estimate(std::array{100.0, 101.0, 99.0, 400.0}).ns, 100, 0.01);
}

TEST(Statistics, AGainMustClearBothTheIntervalAndTheMargin) {
  EXPECT_TRUE(significantly_faster({90, 3}, {100, 4}, {0.04, 0}));
  EXPECT_FALSE(significantly_faster({90, 3}, {100, 4}, {0.06, 0}));
  EXPECT_FALSE(significantly_faster({90, 0}, {100, 0}, {0, 11}));
}

TEST(Space, HasEachDistinctLaunchOnceWithTheDefaultFirst) {
  const KernelOnDevice kernel{plan_for(strided, {}).kernel, ModelBench{}.open()};
  const auto candidates = enumerate_candidates(kernel, 1 << 16, {});
  std::set<std::pair<unsigned, unsigned>> launches;
  for (const Candidate& candidate : candidates) {
    EXPECT_TRUE(launches.emplace(candidate.launch.grid.x, candidate.launch.block.x).second);
  }
  EXPECT_EQ(candidates.front().launch, (Launch{256, 256}));
  EXPECT_THAT(candidates.front().policies, Contains(Policy::capped(256, 3)));
  EXPECT_TRUE(launches.contains({25, 1024}));
}

TEST(Search, FindsTheBestWithAFractionOfTheSpace) {
  ModelBench bench;
  const Result result = sweep(bench, plan_for(strided, {1 << 24})).results.at(0);
  EXPECT_EQ(result.policy, best);
  EXPECT_EQ(result.decision, Decision::faster);
  EXPECT_LT(result.evaluations, result.candidates / 4);
  EXPECT_NEAR(*result.default_time_ns / bowl(1 << 24, {1 << 16, 256}), 1, 0.01);
}

TEST(Search, BurstsOverruleABiasedProfiler) {
  ModelBench bench;
  bench.time = [](const Size&, const Launch& launch) {
    return launch == Launch{1 << 11, 128} ? 3000.0 : 3200.0;
  };
  bench.screening_bias = [](const Launch& launch) { return launch.blocks() > 2000 ? 1.11 : 1.0; };
  EXPECT_EQ(sweep(bench, plan_for(strided, {1 << 18})).results.at(0).launch, (Launch{2048, 128}));
}

TEST(Search, SaysSoWhenTheDefaultIsAsFastAsAnything) {
  ModelBench bench;
  bench.time = flat;
  const Result result = sweep(bench, plan_for(strided, {big})).results.at(0);
  EXPECT_EQ(result.decision, Decision::default_is_best);
  EXPECT_EQ(result.time_ns, result.default_time_ns);
  EXPECT_GT(result.ties, 0U);
}

TEST(Search, TenSweepsOverNoisyTiesKeepOnePolicy) {
  ModelBench bench;
  bench.noise = 0.01;
  bench.time = [](const Size&, const Launch& l) { return l.block.x == 256 ? 20'000 : 10'000; };
  SweepPlan plan = plan_for(strided, {big});
  plan.incumbents = sweep(bench, plan).results;
  for (int i = 0; i < 10; ++i) {
    const Result again = sweep(bench, plan).results.at(0);
    EXPECT_EQ(again.policy, plan.incumbents.at(0).policy);
    EXPECT_EQ(again.decision, Decision::kept_incumbent);
    EXPECT_GT(again.ties, 0U);
  }
}

TEST(Search, AGainThatDoesNotShowAgainLeavesTheIncumbent) {
  ModelBench bench;
  const Launch held{400, 384};
  int looks = 0;
  bench.time = [&](const Size& size, const Launch& launch) {
    // Slow while it is screened and raced, which looks at it six times, and as fast as any after.
    return size == big && launch == held && ++looks <= 6 ? 11'000 : 10'000;
  };
  SweepPlan plan = plan_for(strided, {big});
  plan.incumbents = {{.size = big, .range = {big, big}, .policy = best}};
  const Result result = sweep(bench, plan).results.at(0);
  EXPECT_GT(result.time_ns, 10'900);
  EXPECT_EQ(result.decision, Decision::kept_incumbent);
}

TEST(Search, ARealGainReplacesTheIncumbent) {
  ModelBench bench;
  SweepPlan plan = plan_for(strided, {big});
  plan.incumbents = {{.size = big, .range = {big, big}, .policy = Policy::capped(384, 8)}};
  EXPECT_EQ(sweep(bench, plan).results.at(0).policy, best);
}

TEST(Search, AWinnerOfTheOtherCacheModeIsNoIncumbent) {
  ModelBench bench;
  bench.time = flat;
  SweepPlan plan = plan_for(strided, {big});
  plan.incumbents = {{.size = big, .range = {big, big}, .policy = best}};
  EXPECT_EQ(sweep(bench, plan).results.at(0).policy, best);
  plan.options.cache = CacheMode::cold;
  const Result cold = sweep(bench, plan).results.at(0);
  EXPECT_EQ(cold.decision, Decision::default_is_best);
  EXPECT_EQ(cold.cache, CacheMode::cold);
}

TEST(Search, ZeroTimesNeverWin) {
  ModelBench bench;
  bench.time = [](const Size& size, const Launch& l) {
    return l.block.x == 128 ? 0 : bowl(size, l);
  };
  EXPECT_EQ(sweep(bench, plan_for(strided, {big})).results.at(0).policy, best);
}

TEST(Search, ASlowKernelCostsUnderAHundredLaunches) {
  ModelBench bench;
  bench.time = [](const Size& size, const Launch& launch) { return 200 * bowl(size, launch); };
  const Size size{1 << 24};
  const Result result = sweep(bench, plan_for(strided, {size})).results.at(0);
  const double fastest = bench.time(size, {400, 384});
  EXPECT_LT(bench.gpu_ns, 100 * fastest);
  EXPECT_LT(bench.time(size, result.launch), 1.05 * fastest);
}

TEST(Search, StopsAtTheEvaluationLimit) {
  ModelBench bench;
  SweepPlan plan = plan_for(strided, {1 << 16});
  plan.options.max_evaluations = 20;
  EXPECT_EQ(sweep(bench, plan).results.at(0).evaluations, 20U);
}

TEST(Search, OutOfTimeEndsWithTheBestSoFarAndDefersTheRest) {
  ModelBench bench;
  const Swept swept = sweep(bench, plan_for(strided, {big, 1 << 24}), true);
  EXPECT_EQ(swept.results.at(0).decision, Decision::faster);
  EXPECT_LT(swept.results[0].evaluations, 12U);
  EXPECT_TRUE(swept.failures.at(0).deferred);
}

TEST(Search, LeavesOutBlocksAboveTheFunctionsLimitAndSaysWhy) {
  ModelBench bench;
  bench.max_threads = 128;
  const Swept swept = sweep(bench, plan_for(strided, {big}));
  EXPECT_EQ(swept.results.at(0).policy.block, Dim3(128));
  EXPECT_THAT(swept.notes, Contains(HasSubstr("above 128 threads")));
}

TEST(Search, CountersAreOptional) {
  ModelBench bench;
  SweepPlan plan = plan_for(strided, {big});
  plan.options.counters = true;
  const Result counted = sweep(bench, plan).with_counters.at(0);
  EXPECT_EQ(counted.counters->sm_throughput, 384);
  EXPECT_EQ(counted.default_counters->sm_throughput, 256);
  bench.counters_allowed = false;
  const Swept denied = sweep(bench, plan);
  EXPECT_EQ(denied.results.size(), 1U);
  EXPECT_THAT(denied.notes, Contains(HasSubstr("ask an administrator")));
}

TEST(Coverage, ASweepServesTheWholeDeclaredRange) {
  ModelBench bench;
  const Swept swept = sweep(bench, plan_for(strided, {}));
  for (std::uint64_t n = 1 << 10; n <= 1 << 26; n += (n / 7) + 1) {
    EXPECT_NE(served_winner(swept.results, n), nullptr) << n;
  }
  EXPECT_EQ(served_winner(swept.results, (1 << 26) + 1), nullptr);
}

TEST(Coverage, ASweepToTheLargestSizeHasAnEnd) {
  SweepPlan plan = plan_for(strided, {});
  plan.kernel.range.max = max_extent;
  EXPECT_EQ(points_across_range(KernelOnDevice{plan.kernel, ModelBench{}.open()}).back().size,
            Size(max_extent));
}

TEST(Coverage, ASweepOfTwoAxesServesOblongSizes) {
  ModelBench bench;
  SweepPlan plan = plan_for(contract("k").work(per_thread(), per_thread()), {});
  plan.kernel.range = {{64, 64}, {4096, 4096}};
  const Swept swept = sweep(bench, plan);
  for (const Size size : {Size{1920, 1080}, Size{70, 4000}, Size{4096, 65}}) {
    EXPECT_NE(served_winner(swept.results, size), nullptr);
  }
}

TEST(Coverage, ARangeEndsWhereItsPolicyFallsBehindTheDefault) {
  ModelBench bench;
  bench.time = [](const Size& size, const Launch& launch) {
    return size.x > 7'000'000 && launch.block.x != 256 ? 1e6 : bowl(size, launch);
  };
  const SizeRange range = sweep(bench, plan_for(strided, {big})).results.at(0).range;
  EXPECT_EQ(range.min, Size((1 << 21) + 1));
  EXPECT_THAT(range.max.x, testing::AllOf(testing::Gt(5'000'000U), testing::Lt(7'000'000U)));
}

TEST(Coverage, TheSizesAreRefinedWhereTheWinnerChanges) {
  ModelBench bench;
  bench.time = [](const Size& size, const Launch& launch) {
    const unsigned favourite = size.x < 6'500'000 ? 128 : 512;
    return launch.block.x == favourite ? 10'000 : 15'000;
  };
  const Swept swept = sweep(bench, plan_for(contract("k"), {}));
  EXPECT_EQ(served_winner(swept.results, 6'100'000)->policy.block, Dim3(128));
  EXPECT_EQ(served_winner(swept.results, 7'300'000)->policy.block, Dim3(512));
}

TEST(Coverage, OfPoliciesWithOneLaunchTheOneThatHoldsAtLargerSizesWins) {
  ModelBench bench;
  const Result result = sweep(bench, plan_for(strided, {384 * 400})).results.at(0);
  EXPECT_EQ(result.policy, best);
}

TEST(Coverage, UsesLegalSizesOnly) {
  ModelBench bench;
  bench.verdict = [](const Size& size, const Launch& launch) {
    EXPECT_EQ(size.x % (launch.block.x * 4ULL), 0U);
    return Verdict{};
  };
  const Swept swept = sweep(bench, plan_for(contract("k").work(per_thread(4).block_divides()), {}));
  EXPECT_TRUE(swept.failures.empty());
  EXPECT_GE(swept.results.size(), 17U);
}

TEST(Replay, RunsTheSameSearchOnAnExhaustiveSweep) {
  ModelBench bench;
  SweepPlan plan = plan_for(strided, {big});
  plan.options.exhaustive = true;
  const Swept live = sweep(bench, plan);
  ASSERT_TRUE(live.results.at(0).exhaustive);
  EXPECT_EQ(live.results[0].evaluations, live.results[0].candidates);

  const RecordedKernel recorded{plan.kernel, bench.open(), {}, {{big, live.measurements[0]}}};
  ReplayBench replay{recorded, "model", 0};
  const Swept replayed = sweep(replay, plan_for(strided, {big, 1000}));
  const Result& result = replayed.results.at(0);
  EXPECT_EQ(result.device, "replay:model");
  EXPECT_EQ(result.range, (SizeRange{big, big}));
  EXPECT_EQ(held_out_regret(recorded, result), 0);
  EXPECT_GT(held_out_regret(recorded, {.size = big, .launch = {1 << 14, 256}}), 0.5);
  EXPECT_THAT(replayed.failures.at(0).reason, HasSubstr("does not have size 1000"));
}

}  // namespace
}  // namespace gridtune
