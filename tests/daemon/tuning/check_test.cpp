// Verification alone, as `gridtune check` runs it.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <bit>
#include <set>

#include "daemon/tuning/launches/contract_check.hpp"
#include "tests/daemon/tuning/model_bench.hpp"

namespace gridtune {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::ElementsAre;
using testing::Field;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::UnorderedElementsAre;

CheckResult check(ModelBench& bench, const Contract& declared, std::vector<Size> sizes = {}) {
  const KernelOnDevice kernel{plan_for(declared, {}).kernel, bench.open()};
  return check_contract(kernel, std::move(sizes), bench, [](const Size&, double) {}).result;
}

auto mistake(const char* text) { return Field(&Mistake::example, HasSubstr(text)); }

TEST(Check, ARightKernelPassesUnderEveryBlockAtRoundAndBoundarySizes) {
  ModelBench bench;
  std::set<std::uint32_t> blocks;
  bench.verdict = [&blocks](const Size&, const Launch& launch) {
    blocks.insert(launch.block.x);
    return Verdict{.bit_identical = launch.block.x != 64};
  };
  const CheckResult result = check(bench, contract("k"));
  EXPECT_TRUE(result.passed());
  EXPECT_EQ(blocks.size(), 32U);
  EXPECT_THAT(result.sizes, testing::IsSupersetOf<Size>({1, 1023, 1024, (1 << 26) - 1, 1 << 26}));
  EXPECT_EQ(result.launches, 32 * result.sizes.size());
  EXPECT_EQ(result.inexact, result.sizes.size());
}

TEST(Check, NamesEachCauseOnceAndCountsItsLaunches) {
  ModelBench bench;
  bench.verdict = [](const Size& size, const Launch& launch) {
    const bool wrong =
        !std::has_single_bit(launch.block.x) || launch.blocks() * launch.block.x < size.x;
    return Verdict{wrong ? Flaw::wrong_value : Flaw::none, !wrong, "sum"};
  };
  const CheckResult result = check(bench, strided, {1 << 20});
  EXPECT_FALSE(result.passed());
  EXPECT_THAT(result.mistakes,
              UnorderedElementsAre(mistake("no loop"), mistake("powers_of_two()")));
  EXPECT_GT(result.mistakes.at(0).launches, 1U);
}

TEST(Check, AWrongDefaultEndsIt) {
  ModelBench bench;
  bench.reads_outside = [](const Size& size, const Launch& launch) {
    return size.x % launch.block.x != 0;
  };
  const CheckResult result = check(bench, contract("k").powers_of_two());
  EXPECT_THAT(result.mistakes, ElementsAre(AllOf(mistake("at size 1023"), mistake("guard"))));
}

TEST(Check, AKernelWithoutAGuardPassesIfItsContractSaysSo) {
  ModelBench bench;
  std::set<std::uint32_t> blocks;
  bench.reads_outside = [&blocks](const Size& size, const Launch& launch) {
    blocks.insert(launch.block.x);
    return size.x % launch.block.x != 0;
  };
  EXPECT_TRUE(check(bench, contract("k").work(per_thread().block_divides())).passed());
  EXPECT_EQ(blocks.size(), 32U);
}

TEST(Check, InexactLaunchesAreNoMistakeUnderABitExactContract) {
  ModelBench bench;
  bench.verdict = [](const Size&, const Launch& launch) {
    return launch.block.x == 64 ? Verdict{Flaw::not_bit_exact, false} : Verdict{};
  };
  const CheckResult result = check(bench, contract("k").bit_exact(), {1000});
  EXPECT_TRUE(result.passed());
  EXPECT_EQ(result.inexact, 1U);
}

TEST(Check, ASizeThatDoesNotFitIsNotedAndVerifyingNothingIsNoPass) {
  ModelBench bench;
  bench.verdict = [](const Size& size, const Launch&) {
    return size.x > 1 << 20 ? throw SizeUnavailable("no memory") : Verdict{};
  };
  const CheckResult some = check(bench, strided);
  EXPECT_TRUE(some.passed());
  EXPECT_THAT(some.notes, Contains(AllOf(HasSubstr("2^26"), HasSubstr("no memory"))));

  const CheckResult none = check(bench, strided, {1 << 26});
  EXPECT_THAT(none.mistakes, IsEmpty());
  EXPECT_FALSE(none.passed());
  EXPECT_THAT(check(bench, strided, {1000, 1 << 26}).mistakes, ElementsAre(mistake("asked for")));

  bench.verdict = [](const Size& size, const Launch&) {
    return size.x > 1 ? throw SizeUnavailable("no memory") : Verdict{};
  };
  EXPECT_THAT(check(bench, strided).mistakes, ElementsAre(mistake("none of its declared sizes")));
}

}  // namespace
}  // namespace gridtune
