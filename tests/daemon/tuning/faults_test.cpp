// Kernels that crash, hang or give wrong results under some launches.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <bit>

#include "tests/daemon/tuning/model_bench.hpp"

namespace gridtune {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

Verdict flawed_if(bool condition, Flaw flaw) {
  return condition ? Verdict{flaw, false, "y", 7, 3, 1 << 22, 1 << 22, "1.5", "0"} : Verdict{};
}

TEST(Faults, ACrashOrHangCostsOneBlockAndNotTheSweep) {
  for (const Outcome outcome : {Outcome::crashed, Outcome::hung}) {
    ModelBench bench;
    bench.verdict = [outcome](const Size&, const Launch& launch) {
      return launch.block.x == 128 ? throw BenchFault(outcome, "bang") : Verdict{};
    };
    const Swept swept = sweep(bench, plan_for(strided, {1 << 20, big}));
    EXPECT_EQ(swept.results.at(1).policy, Policy::capped(384, 4));
    EXPECT_LE(bench.faults, 3);
    for (const Measurement& measurement : swept.measurements.at(0)) {
      EXPECT_EQ(measurement.outcome, measurement.launch.block.x == 128 ? outcome : Outcome::ok);
    }
  }
}

TEST(Faults, WhenMostLaunchesFaultTheSweepStopsEarly) {
  ModelBench bench;
  bench.verdict = [](const Size&, const Launch& launch) {
    return launch.block.x != 256 ? throw BenchFault(Outcome::crashed, "bang") : Verdict{};
  };
  const Swept swept = sweep(bench, plan_for(strided, {}));
  ASSERT_EQ(swept.failures.size(), 1U);
  EXPECT_THAT(swept.failures[0].reason, HasSubstr("most launches fault"));
  EXPECT_LT(bench.faults, 12);
}

TEST(Faults, AKernelWithoutItsLoopGetsAnExactGridAndADiagnosis) {
  ModelBench bench;
  bench.verdict = [](const Size& size, const Launch& launch) {
    return flawed_if(launch.blocks() * launch.block.x < size.x, Flaw::unwritten);
  };
  const Swept swept = sweep(bench, plan_for(strided, {}));
  EXPECT_THAT(swept.failures, IsEmpty());
  for (const Result& result : swept.results) {
    if (result.policy.strategy != Strategy::exact) {
      EXPECT_GE(result.policy.blocks_per_sm * model_sms * result.policy.block.x,
                result.range.max.x);
    }
  }
  EXPECT_THAT(swept.notes, Contains(AllOf(HasSubstr("\"y\"[7] unwritten"), HasSubstr("no loop"))));
}

TEST(Faults, ASumWithoutItsLoopIsNotTakenForOneThatNeedsAPowerOfTwo) {
  ModelBench bench;
  bench.verdict = [](const Size& size, const Launch& launch) {
    return flawed_if(launch.blocks() * launch.block.x < size.x, Flaw::wrong_value);
  };
  EXPECT_THAT(sweep(bench, plan_for(strided, {big})).notes, ElementsAre(HasSubstr("no loop")));
}

TEST(Faults, ATreeReductionGetsAPowerOfTwoAndTheContractToDeclare) {
  ModelBench bench;
  bench.verdict = [](const Size&, const Launch& launch) {
    return flawed_if((launch.block.x & (launch.block.x - 1)) != 0, Flaw::wrong_value);
  };
  const Swept swept = sweep(bench, plan_for(strided, {big}));
  EXPECT_EQ(swept.results.at(0).policy, Policy::capped(512, 4));
  EXPECT_THAT(swept.notes, ElementsAre(HasSubstr("powers_of_two()")));
}

TEST(Faults, APolicyThatIsWrongAtABoundarySizeIsNotServed) {
  for (const std::uint64_t bad_size : {big.x - 1, big.x + 1, 1UL, (384UL * 400) + 1, 2 * big.x}) {
    ModelBench bench;
    bench.verdict = [bad_size](const Size& size, const Launch& launch) {
      return flawed_if(size.x == bad_size && launch.block.x == 384, Flaw::wrong_value);
    };
    const Swept swept = sweep(bench, plan_for(strided, {big}));
    EXPECT_NE(swept.results.at(0).policy, Policy::capped(384, 4)) << bad_size;
    EXPECT_EQ(swept.results[0].decision, Decision::faster);
  }
}

TEST(Faults, TheNextBestWinsWhenManyFasterPoliciesAreWrongAtOneBoundarySize) {
  for (const std::uint64_t bad_size : {big.x - 1, 1UL, 2 * big.x}) {
    ModelBench bench;
    bench.verdict = [bad_size](const Size& size, const Launch& launch) {
      return flawed_if(size.x == bad_size && launch.block.x > 288, Flaw::wrong_value);
    };
    const Swept swept = sweep(bench, plan_for(strided, {big}));
    ASSERT_THAT(swept.failures, IsEmpty()) << bad_size;
    EXPECT_LE(swept.results.at(0).policy.block.x, 288U);
    EXPECT_EQ(swept.results[0].decision, Decision::faster);
  }
}

TEST(Faults, APolicyThatFailsAtOneSizeLosesTheOthersThatItHadWon) {
  ModelBench bench;
  bench.verdict = [](const Size& size, const Launch& launch) {
    return flawed_if(size.x == 8'000'000 && launch.block.x == 384, Flaw::wrong_value);
  };
  SweepPlan plan = plan_for(strided, {1 << 20, 8'000'000});
  plan.incumbents = {{.size = 1 << 26, .policy = Policy::capped(384, 4)}};
  const Swept swept = sweep(bench, plan);
  EXPECT_EQ(swept.results.at(0).policy, Policy::capped(384, 4));
  EXPECT_THAT(swept.withdrawals, testing::UnorderedElementsAre(1 << 20, 1 << 26));
  EXPECT_EQ(swept.results.back().size, Size(1 << 20));
  EXPECT_NE(swept.results.back().policy, Policy::capped(384, 4));
}

TEST(Faults, AnIncumbentThatFailsAtItsOwnSizeIsWithdrawnAndNotJustReplaced) {
  ModelBench bench;
  bench.verdict = [](const Size&, const Launch& launch) {
    return flawed_if(launch.block.x == 384, Flaw::wrong_value);
  };
  SweepPlan plan = plan_for(strided, {big});
  plan.incumbents = {{.size = big, .range = {big, big}, .policy = Policy::capped(384, 4)}};
  const Swept swept = sweep(bench, plan);
  EXPECT_THAT(swept.withdrawals, ElementsAre(big));
  EXPECT_EQ(swept.results.size(), 1U);
}

TEST(Faults, APinThatIsWrongAtAnySizeThatItWouldServeIsRefusedWhole) {
  for (const std::uint64_t bad_size : {big.x, big.x + 1, 2 * big.x, 1UL, 0UL}) {
    ModelBench bench;
    bench.verdict = [bad_size](const Size& size, const Launch& launch) {
      return flawed_if(size.x == bad_size && launch.block.x == 64, Flaw::wrong_value);
    };
    SweepPlan plan = plan_for(strided, {1 << 16, big});
    plan.options.pin = Policy::capped(64, 1);
    const Swept swept = sweep(bench, plan);
    EXPECT_EQ(swept.results.size(), bad_size == 0 ? 2U : 0U) << bad_size;
    EXPECT_EQ(swept.failures.size(), bad_size == 0 ? 0U : 1U) << bad_size;
  }
}

TEST(Faults, AMissingGuardStopsEverything) {
  ModelBench bench;
  bench.reads_outside = [](const Size& size, const Launch& launch) {
    return size.x % launch.block.x != 0;
  };
  const Swept swept = sweep(bench, plan_for(contract("k").powers_of_two(), {big, 1 << 24}));
  EXPECT_THAT(swept.results, IsEmpty());
  EXPECT_THAT(swept.failures.at(0).reason,
              AllOf(HasSubstr("default launch itself is wrong"), HasSubstr("bounds guard")));
}

TEST(Faults, AnUnguardedReadIsFoundInTheDefaultWithoutCrashingEveryFasterBlock) {
  ModelBench bench;
  bench.time = [](const Size&, const Launch& launch) {
    return std::has_single_bit(launch.block.x) ? 1e6 : 5e3 + (100.0 * launch.block.x);
  };
  bench.reads_outside = [](const Size& size, const Launch& launch) {
    return size.x % launch.block.x != 0;
  };
  const Swept swept = sweep(bench, plan_for(contract("k"), {big}));
  EXPECT_THAT(swept.results, IsEmpty());
  EXPECT_THAT(swept.failures.at(0).reason,
              AllOf(HasSubstr("default launch itself is wrong"), HasSubstr("bounds guard")));
  EXPECT_LE(bench.faults, 5);
}

TEST(Faults, AnIndexWithoutBlockIdxIsNamedWhenThePluginHasAReference) {
  ModelBench bench;
  bench.verdict = [](const Size& size, const Launch& launch) {
    return Verdict{Flaw::unwritten,         false,  "y",   launch.block.x,
                   size.x - launch.block.x, size.x, size.x};
  };
  EXPECT_THAT(sweep(bench, plan_for(strided, {big})).failures.at(0).reason,
              AllOf(HasSubstr("\"y\"[256]"), HasSubstr("lacks blockIdx")));
}

TEST(Faults, AnIndexWithoutBlockIdxIsNamedEvenIfTheWinnerSharesTheDefaultsBlock) {
  ModelBench bench;
  bench.time = [](const Size&, const Launch& l) { return l.block.x == 256 ? 2e3 + l.grid.x : 1e5; };
  bench.verdict = [](const Size&, const Launch& launch) {
    Verdict verdict = flawed_if(launch.block.x != 256, Flaw::stray_write);
    verdict.reference_span = 256;
    return verdict;
  };
  const Swept swept = sweep(bench, plan_for(strided, {big}));
  EXPECT_THAT(swept.results, IsEmpty());
  EXPECT_THAT(swept.failures.at(0).reason, HasSubstr("lacks blockIdx"));
}

TEST(Faults, WhenEveryCandidateFailsThePreviousWinnerStays) {
  ModelBench bench;
  bench.verdict = [](const Size&, const Launch& launch) {
    return flawed_if(launch.block.x != 256, Flaw::not_finite);
  };
  SweepPlan plan = plan_for(contract("k"), {big});
  plan.incumbents = {{.size = big, .range = {big, big}, .policy = Policy::exact(384)}};
  const Swept swept = sweep(bench, plan);
  EXPECT_THAT(swept.results, IsEmpty());
  EXPECT_THAT(swept.withdrawals, IsEmpty());
  EXPECT_FALSE(swept.failures.at(0).deferred);
}

TEST(Faults, ASizeThatDoesNotFitIsDeferredAndOthersGoOn) {
  ModelBench bench;
  bench.verdict = [](const Size& size, const Launch&) {
    return size.x > big.x ? throw SizeUnavailable("no memory") : Verdict{};
  };
  const Swept swept = sweep(bench, plan_for(strided, {big, 1 << 24}));
  EXPECT_EQ(swept.results.at(0).range.max, big);
  EXPECT_TRUE(swept.failures.at(0).deferred);
}

TEST(Faults, ADefaultThatFailsOnlyBelowTheServedSizesIsJustNoted) {
  ModelBench bench;
  bench.verdict = [](const Size& size, const Launch&) {
    return flawed_if(size.x == 1, Flaw::wrote_outside);
  };
  const Swept swept = sweep(bench, plan_for(strided, {big}));
  EXPECT_EQ(swept.results.size(), 1U);
  EXPECT_THAT(swept.notes, Contains(HasSubstr("at_least()")));
}

}  // namespace
}  // namespace gridtune
