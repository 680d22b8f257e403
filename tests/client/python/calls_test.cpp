// The arrays of a call, and which stored winner suits it.
#include <gmock/gmock.h>

#include "client/ptx/syntax/reader.hpp"
#include "client/python/calls/arrays.hpp"
#include "client/python/calls/stored_winners.hpp"

namespace gridtune::calls {
namespace {

using ptx::Access;
using testing::ElementsAre;

TEST(CallArrays, ViewsThatOverlapBecomeOneArray) {
  const std::vector<CallArray> arrays =
      join_views({{.name = "far", .address = 9000, .bytes = 8, .type = GRIDTUNE_F32},
                  {.address = 1100, .bytes = 400, .type = GRIDTUNE_F16, .is_ignored = true},
                  {.name = "empty", .address = 5000},
                  {.name = "near", .address = 1000, .bytes = 200, .type = GRIDTUNE_F32}});
  ASSERT_EQ(arrays.size(), 2U);
  const CallArray& near = arrays[0];
  EXPECT_EQ(std::tuple(near.name, near.address, near.bytes, near.type, near.is_ignored),
            std::tuple("near", 1000U, 500U, GRIDTUNE_U8, false));
  EXPECT_EQ(arrays[1].contents, 512U);
  EXPECT_EQ(bytes_to_hold(arrays), 768U);
}

TEST(CallArrays, AnArrayIsWrittenIfAnyBuildMayWriteIt) {
  std::vector<CallArray> arrays;
  Build build;
  for (const std::uint64_t address : {1000, 2000, 3000, 4000}) {
    arrays.push_back({.address = address, .bytes = 100});
    build.arguments.emplace_back(reinterpret_cast<const char*>(&address), sizeof address);
  }
  build.arguments.pop_back();  // A table of pointers may lead to the last.
  constexpr Access read{.reads = true};
  constexpr Access write{.writes = true};
  assign_roles(arrays, {build, build}, {{read, write, read}, {read, write, write}});
  std::vector<gridtune_role> roles;
  std::ranges::transform(arrays, std::back_inserter(roles), &CallArray::role);
  EXPECT_THAT(roles, ElementsAre(GRIDTUNE_IN, GRIDTUNE_OUT, GRIDTUNE_INOUT, GRIDTUNE_INOUT));
}

TEST(CallArrays, AParametersUseIsFollowedThroughRegisters) {
  const ptx::Module module = ptx::read_module(R"(.version 8.0 .target sm_90 .address_size 64
.entry k(.param .u64 a, .param .u64 b, .param .u64 c, .param .u64 d, .param .u64 e) {
  .reg .b64 %rd<8>; .reg .b32 %r<2>;
  ld.param.u64 %rd0, [a]; ld.param.u64 %rd1, [b]; ld.param.u64 %rd2, [c]; ld.param.u64 %rd3, [d];
  add.s64 %rd4, %rd0, 16; ld.global.u32 %r0, [%rd4];
  cvta.to.global.u64 %rd5, %rd1; st.global.u64 [%rd5], %rd3;
  atom.global.add.u32 %r1, [%rd2], %r0;
  ret;
})");
  EXPECT_THAT(ptx::parameter_access(*module.function("k")),
              ElementsAre(Access{true, false}, Access{false, true}, Access{true, true},
                          Access{true, true}, Access{}));
}

constexpr std::uint64_t own_list = 5;

/// Winners with a tile of 128, in the order in which they were stored.
TableSection tuned_at(std::initializer_list<std::uint64_t> lengths) {
  TableSection section;
  section.variants.emplace_back().parameters = {{"TILE", "128"}, {"num_warps", "8"}};
  for (const std::uint64_t length : lengths) {
    TableWinner& winner = section.winners.emplace_back();
    winner.size = length;
    winner.range = sizes_near_call(length);
    winner.variant = 0;
    winner.list_hash = own_list;
    winner.serial = section.winners.size();
  }
  return section;
}

Need need_at(const TableSection& section, std::uint64_t length, std::uint64_t list = own_list) {
  return rank_winners(section, length, list).front().need;
}

TEST(StoredWinners, ANewKindOfTailNeedsAConfirmation) {
  EXPECT_EQ(need_at(tuned_at({1000}), 1024), Need::nothing);
  EXPECT_EQ(need_at(tuned_at({1000}), 1001), Need::nothing);
  EXPECT_EQ(need_at(tuned_at({1024}), 1152), Need::nothing);
  EXPECT_EQ(need_at(tuned_at({1024}), 1000), Need::confirm);
  EXPECT_EQ(need_at(tuned_at({100}), 130), Need::confirm);
  EXPECT_EQ(need_at(tuned_at({1000}), 1501), Need::search);
  EXPECT_EQ(need_at(tuned_at({4}), 5), Need::search);
  TableSection split = tuned_at({1024});
  split.variants[0].parameters.emplace_back("SPLIT", "4");
  EXPECT_EQ(need_at(split, 1152), Need::confirm);
}

TEST(StoredWinners, AnotherListNeedsARaceUnlessTheWinnerIsPinned) {
  TableSection section = tuned_at({1000});
  EXPECT_EQ(need_at(section, 1000, own_list + 1), Need::race);
  section.winners[0].pinned = true;
  EXPECT_EQ(need_at(section, 1000, own_list + 1), Need::nothing);
}

TEST(StoredWinners, ALaterWinnerDoesNotChangeWhatALengthWasServed) {
  EXPECT_EQ(rank_winners(tuned_at({1000, 1501}), 1499, own_list).front().winner.size, Size{1000});
}

}  // namespace
}  // namespace gridtune::calls
