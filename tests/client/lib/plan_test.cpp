#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <gridtune/plan.hpp>

namespace gridtune {
namespace {

using testing::HasSubstr;

constexpr Limits h100{132, 1024, 227 * 1024};
constexpr Contract guarded = contract("k");
constexpr Contract strided = contract("k").grid_stride();
constexpr Contract image = contract("k").work(per_thread(), per_thread());

Refusal refusal(const Contract& declared, const Policy& policy, Size size, Limits limits = h100) {
  const Contract completed = complete(declared);
  Launch launch;
  return Plan{completed, policy, limits}.launch(size, launch);
}

Launch launch(const Contract& declared, const Policy& policy, Size size) {
  const Contract completed = complete(declared);
  Launch result;
  EXPECT_STREQ(describe(Plan{completed, policy, h100}.launch(size, result)),
               describe(Refusal::none));
  return result;
}

Launch default_launch(const Contract& declared, Size size) {
  return launch(declared, default_policy(complete(declared), 1024).value(), size);
}

TEST(Plan, AnExactGridIsTheCeilingOfWorkOverWorkPerBlock) {
  EXPECT_EQ(default_launch(guarded, 1000), (Launch{4, 256}));
  EXPECT_EQ(default_launch(guarded, 512), (Launch{2, 256}));
  EXPECT_EQ(default_launch(guarded, 1), (Launch{1, 256}));
}

TEST(Plan, NoWorkMeansSkipTheLaunch) {
  EXPECT_EQ(default_launch(guarded, 0).grid, Dim3(0, 0, 0));
  EXPECT_TRUE(default_launch(image, {100, 0}).empty());
  EXPECT_TRUE(default_launch(strided.default_grid(64), 0).empty());
  EXPECT_TRUE(default_launch(guarded.work(per_thread().at_least(8)), 0).empty());
}

TEST(Plan, AnEmptyUnmappedAxisStillLaunches) {
  EXPECT_EQ(default_launch(guarded.work(per_warp(), unmapped()), {16, 0}).grid, Dim3(2));
}

TEST(Plan, RefusesNegativeSizes) {
  EXPECT_EQ(refusal(strided, Policy::exact(256), -1), Refusal::negative_size);
  EXPECT_EQ(refusal(image, Policy::exact({16, 16}), {0, -5}), Refusal::negative_size);
  EXPECT_EQ(refusal(guarded, Policy::exact(256), INT64_MIN), Refusal::negative_size);
}

TEST(Plan, HugeSizesAreExactOrNameTheLimit) {
  EXPECT_EQ(default_launch(guarded, INT32_MAX).grid.x, 1U << 23U);
  EXPECT_EQ(default_launch(guarded, 1ULL << 31U).grid.x, 1U << 23U);
  EXPECT_EQ(default_launch(guarded, (1ULL << 32U) + 1).grid.x, (1U << 24U) + 1);
  EXPECT_THAT(describe(refusal(guarded, Policy::exact(256), UINT64_MAX)), HasSubstr("2^63-1"));
  EXPECT_THAT(describe(refusal(guarded, Policy::exact(256), 1ULL << 40U)), HasSubstr("2^31-1"));
  EXPECT_EQ(default_launch(strided, 1ULL << 40U).grid.x, INT32_MAX);
}

TEST(Plan, ASignedIndexPlusItsStrideStaysBelowIntMax) {
  const Launch result = default_launch(strided.index(Index::int32), 1'200'000'000);
  EXPECT_EQ(result.grid.x, (INT32_MAX - 1'199'999'999) / 256);
  EXPECT_EQ(refusal(strided.index(Index::int32), Policy::exact(256), 1ULL << 31U),
            Refusal::int32_index);
}

TEST(Plan, TheLastBlockOfAnExactGridMayNotWrapEither) {
  EXPECT_EQ(default_launch(guarded.index(Index::int32), INT32_MAX).grid.x, 1U << 23U);
  EXPECT_EQ(refusal(guarded.index(Index::int32), Policy::exact(96), INT32_MAX),
            Refusal::int32_index);
  EXPECT_EQ(refusal(guarded.work(per_warp()).index(Index::int32), Policy::exact(256), 1 << 27),
            Refusal::int32_index);
}

TEST(Plan, AnUnsignedStrideNeverWraps) {
  const Contract narrow = strided.index(Index::uint32);
  const Size size{(1ULL << 32U) - 128};
  EXPECT_EQ(refusal(narrow, Policy::exact(256), size), Refusal::uint32_index);
  EXPECT_EQ(launch(narrow, Policy::exact(64), size).grid.x, 2U);
  EXPECT_EQ(default_launch(narrow.work(per_warp()), 1 << 27).grid.x, (1U << 24U) - 1);
}

TEST(Plan, CapsYOnlyIfTheKernelStridesOnIt) {
  const Size tall{16, 16 * 65'536};
  EXPECT_EQ(refusal(image, Policy::exact({16, 16}), tall), Refusal::grid_yz_limit);
  EXPECT_EQ(refusal(guarded.work(per_thread().grid_stride(), per_thread()),
                    Policy::capped({16, 16}, 4), tall),
            Refusal::grid_yz_limit);
  EXPECT_EQ(launch(image, Policy::exact({16, 32}), tall).grid, Dim3(1, 32'768));
  EXPECT_EQ(default_launch(image.grid_stride(), tall).grid, Dim3(1, 65'535));
}

TEST(Plan, ACapIsInBlocksPerSmAndMayBeAFraction) {
  EXPECT_EQ(launch(strided, Policy::capped(256, 4), 1 << 24).grid.x, 528U);
  EXPECT_EQ(launch(strided, Policy::capped(256, 0.25), 1 << 24).grid.x, 33U);
  EXPECT_EQ(launch(strided, Policy::capped(256, 0.001), 1 << 24).grid.x, 1U);
  EXPECT_EQ(launch(strided, Policy::capped(256, 4), 1000).grid.x, 4U);
}

TEST(Plan, NeverCapsAKernelWithoutALoop) {
  EXPECT_EQ(launch(guarded, Policy::capped(256, 1), 1 << 24).grid.x, 1U << 16U);
}

TEST(Plan, ACapIsForTheWholeGrid) {
  EXPECT_EQ(launch(image.grid_stride(), Policy::capped({32, 8}, 2), {1024, 4096}).grid,
            Dim3(32, 8));
  const Contract rows = guarded.work(per_thread().grid_stride(), per_thread());
  EXPECT_EQ(launch(rows, Policy::capped({32, 8}, 2), {4096, 800}).grid, Dim3(2, 100));
}

TEST(Plan, ChecksTheContractAgainAtEachSize) {
  const Contract unguarded = guarded.work(per_thread().block_divides());
  EXPECT_EQ(launch(unguarded, Policy::exact(256), 1024).grid.x, 4U);
  EXPECT_EQ(refusal(unguarded, Policy::exact(256), 1023), Refusal::block_does_not_divide);
  EXPECT_EQ(refusal(unguarded, Policy::exact(256), 1025), Refusal::block_does_not_divide);

  const Contract growing = guarded.shared_bytes(227 * size_x);
  EXPECT_EQ(launch(growing, Policy::exact(256), 1023).shared_bytes, 227U * 1023);
  EXPECT_EQ(refusal(growing, Policy::exact(256), 1025), Refusal::shared_memory);
  EXPECT_EQ(refusal(strided.shared_bytes(size_x * size_x), Policy::exact(256), 1ULL << 32U),
            Refusal::shared_memory);
}

TEST(Plan, RefusesSizesThatAreNotLegal) {
  const Contract vectors = guarded.work(per_thread(4).multiple_of(4).at_least(8).at_most(4096));
  EXPECT_EQ(default_launch(vectors, 4096).grid.x, 4U);
  for (const int n : {4, 1022, 4100}) {
    EXPECT_EQ(refusal(vectors, Policy::exact(256), n), Refusal::illegal_size) << n;
  }
  EXPECT_EQ(refusal(guarded, Policy::exact(256), {100, 2}), Refusal::illegal_size);
}

TEST(Plan, FollowsEachWorkMapping) {
  EXPECT_EQ(launch(guarded.work(per_warp(2)), Policy::exact(128), 100).grid, Dim3(13));
  EXPECT_EQ(default_launch(guarded.work(per_block_row(), unmapped()), {100, 5000}),
            (Launch{13, {32, 8}}));
  EXPECT_EQ(launch(guarded.work(per_block()), Policy::exact(64), 100).grid, Dim3(100));
  const Contract tiles = guarded.work(per_block(32), per_block(32)).block_x(32, 32).block_y(1, 32);
  EXPECT_EQ(default_launch(tiles, {100, 65}), (Launch{{4, 3}, {32, 8}}));
}

TEST(Plan, ComputesSharedBytesFromTheBlock) {
  const Contract halo = image.shared_bytes(4 * (block_x + 2) * (block_y + 2) + 8 * block_warps);
  EXPECT_EQ(launch(halo, Policy::exact({32, 4}), {99, 99}).shared_bytes, (4U * 34 * 6) + 32);
}

TEST(Plan, NeverPassesMaxBlocks) {
  EXPECT_EQ(default_launch(strided.max_blocks(100), 1 << 24).grid.x, 100U);
  EXPECT_EQ(refusal(guarded.max_blocks(100), Policy::exact(256), 1 << 24), Refusal::max_blocks);
  EXPECT_EQ(refusal(image.max_blocks(100), Policy::exact({16, 16}), {320, 320}),
            Refusal::max_blocks);
}

TEST(Plan, RefusesBlocksOutsideTheContractOrTheFunctionsLimit) {
  EXPECT_EQ(refusal(guarded.powers_of_two(), Policy::exact(96), 9), Refusal::block_not_allowed);
  EXPECT_EQ(refusal(guarded.whole_warps(), Policy::exact(48), 9), Refusal::block_not_allowed);
  EXPECT_EQ(refusal(guarded.blocks({64, 256}), Policy::exact(128), 9), Refusal::block_not_allowed);
  EXPECT_EQ(refusal(guarded, Policy::exact({16, 16}), 9), Refusal::block_not_allowed);
  EXPECT_EQ(refusal(guarded, Policy::exact(0), 9), Refusal::block_not_allowed);
  EXPECT_EQ(refusal(guarded, Policy::exact(256), 9, {132, 128}), Refusal::too_many_threads);
}

TEST(DefaultLaunch, IsWhatTheApplicationDeclares) {
  EXPECT_EQ(default_launch(strided.default_block(100), 1000), (Launch{10, 100}));
  EXPECT_EQ(default_launch(strided.default_cap(1024), 1 << 24).grid.x, 1024U);
  EXPECT_EQ(default_launch(strided.default_cap(1024), 1000).grid.x, 4U);
  EXPECT_EQ(default_launch(strided.default_cap_per_sm(2), 1 << 24).grid.x, 264U);
  EXPECT_EQ(default_launch(strided.default_grid(64), 1).grid.x, 64U);
  EXPECT_EQ(default_launch(strided.default_grid_per_sm(32), 1).grid.x, 32U * 132);
  EXPECT_EQ(default_launch(image.grid_stride().default_grid(8, 4), {9, 9}).grid, Dim3(8, 4));
}

TEST(DefaultLaunch, ShrinksToWhatTheFunctionCanLaunch) {
  EXPECT_EQ(default_policy(complete(guarded), 128)->block, Dim3(128));
  EXPECT_EQ(default_policy(complete(guarded.blocks({64, 1024})), 512)->block, Dim3(64));
  EXPECT_FALSE(default_policy(complete(guarded.threads(512, 1024)), 256));
}

TEST(CandidateBlocks, AreWholeWarpsUpToTheFunctionsLimit) {
  EXPECT_EQ(candidate_blocks(complete(guarded), 1024).size(), 32U);
  EXPECT_THAT(candidate_blocks(complete(guarded), 100), testing::ElementsAre(32, 64, 96));
  EXPECT_EQ(candidate_blocks(complete(guarded.powers_of_two()), 1024).size(), 6U);
  EXPECT_EQ(candidate_blocks(complete(image), 1024).size(), 51U);
  EXPECT_THAT(candidate_blocks(complete(image.threads(192, 192)), 1024),
              testing::Contains(Dim3{32, 6}));
  EXPECT_THAT(candidate_blocks(complete(guarded.threads(7, 8)), 1024), testing::ElementsAre(7, 8));
}

TEST(ContractProblem, NamesWhatNoKernelCouldKeep) {
  const auto problem = [](const Contract& c) { return contract_problem(complete(c)); };
  EXPECT_EQ(problem(strided.default_cap(8)), nullptr);
  EXPECT_THAT(problem(guarded.default_cap(8)), HasSubstr("grid_stride"));
  EXPECT_THAT(problem(guarded.threads(2048, 4096)), HasSubstr("allows no block"));
  EXPECT_THAT(problem(guarded.powers_of_two().default_block(96)), HasSubstr("default block"));
  EXPECT_THAT(problem(guarded.work(per_thread().at_least(5).at_most(7).multiple_of(4))),
              HasSubstr("no size"));
}

}  // namespace
}  // namespace gridtune
