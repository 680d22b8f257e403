// What a proof allows in place of one recorded launch, given its arguments.
#include <gmock/gmock.h>

#include <gridtune/plan.hpp>

#include "client/model/advice.hpp"
#include "client/ptx/launches/reach.hpp"
#include "client/ptx/syntax/reader.hpp"
#include "daemon/worker/kernels/capture_spec.hpp"
#include "tests/support/home.hpp"

namespace gridtune::test {
namespace {

using Scalars = std::array<std::int32_t, 2>;

/// Each kernel of kernels/bounds.cu takes a pointer and two ints. The first call is the captured
/// one.
CaptureSpec proved_for(const std::string& kernel, const Launch& launch,
                       const std::vector<Scalars>& calls) {
  Capture capture{
      .symbol = kernel, .launch = launch, .ptx = {read_file(COMPILED_KERNELS "/bounds.90.ptx")}};
  for (const Scalars& call : calls) {
    const std::string bytes{reinterpret_cast<const char*>(call.data()), sizeof call};
    capture.other_calls.push_back({std::string(8, '\0'), bytes.substr(0, 4), bytes.substr(4)});
  }
  capture.arguments = capture.other_calls.front();
  return worker::capture_spec(capture).capture;
}

/// The grid that the contract gives a policy; zeros if it refuses that.
Dim3 grid_for(const CaptureSpec& spec, const Policy& policy) {
  Launch launch;
  Plan{spec.proved.value(), policy, {132, 1024, 0}}.launch(only_size(*spec.proved), launch);
  return launch.grid;
}

constexpr Dim3 refused{0, 0, 0};
constexpr Launch of_1056{33, 32};

TEST(ProvedContract, RoundsTheTotalUpOnlyBehindAGuardThatTheGridReaches) {
  EXPECT_EQ(grid_for(proved_for("in_chunks", of_1056, {{0, 1050}}), Policy::exact(256)), Dim3{5});
  EXPECT_EQ(grid_for(proved_for("in_chunks", of_1056, {{9000, 10'056}}), Policy::exact(256)),
            Dim3{5});
  for (const CaptureSpec& fixed :
       {proved_for("unguarded", of_1056, {{0, 0}}), proved_for("in_chunks", of_1056, {{0, 1057}}),
        proved_for("in_chunks", of_1056, {{9000, 10'056}, {0, 10'056}})}) {
    EXPECT_EQ(grid_for(fixed, Policy::exact(256)), refused);
    EXPECT_EQ(grid_for(fixed, Policy::exact(96)), Dim3{11});
  }
}

TEST(ProvedContract, CoversTheCallsThatAFullSampleMayHaveMissed) {
  std::vector<Scalars> chunks;
  for (std::int32_t start = 0; chunks.size() < CallSample::capacity; start += 1000) {
    chunks.push_back({start, start + 1000});
  }
  EXPECT_EQ(grid_for(proved_for("in_chunks", of_1056, chunks), Policy::exact(256)), refused);
  chunks.resize(3);
  EXPECT_EQ(grid_for(proved_for("in_chunks", of_1056, chunks), Policy::exact(256)), Dim3{5});
}

TEST(ProvedContract, AddsNoThreadWhoseIndexWouldWrap) {
  constexpr std::int32_t last = INT32_MAX;
  EXPECT_EQ(grid_for(proved_for("in_chunks", of_1056, {{last - 1056, last}}), Policy::exact(256)),
            refused);
  EXPECT_EQ(
      grid_for(proved_for("in_fours", {(1 << 24) - 1, 32}, {{last - 200, 0}}), Policy::exact(1000)),
      refused);
  EXPECT_EQ(grid_for(proved_for("in_fours", of_1056, {{4200, 0}}), Policy::exact(1000)), Dim3{2});
}

TEST(ProvedContract, GivesAStrideLoopAnyGridUpToItsBound) {
  const CaptureSpec proved = proved_for("strided", of_1056, {{1 << 20, 0}});
  EXPECT_EQ(grid_for(proved, Policy::exact(256)), Dim3{4096});
  EXPECT_EQ(grid_for(proved, Policy::capped(256, 2)), Dim3{264});
  EXPECT_EQ(grid_for(proved, Policy::from_c(proved.proved->default_launch)), of_1056.grid);
}

TEST(ProvedContract, GivesAStrideLoopNoGridOnWhichItWouldWrap) {
  const auto threads = [](const CaptureSpec& spec) {
    return grid_for(spec, Policy::exact(96)).x * std::uint64_t{96};
  };
  EXPECT_LE(threads(proved_for("strided", of_1056, {{INT32_MAX - 100'000, 0}})), 100'000U);
  EXPECT_LE(threads(proved_for("strided_rows", of_1056, {{1 << 20, 1 << 12}})), 1U << 19U);
  EXPECT_GT(threads(proved_for("strided_from", of_1056, {{5, 1 << 20}})), 1'000'000U);
  EXPECT_EQ(threads(proved_for("strided_from", of_1056, {{-5, 1 << 20}})), 1056U);
}

TEST(ProvedContract, KeepsWarpsWhole) {
  const CaptureSpec proved = proved_for("row_for_each_warp", {25, 128}, {{99, 0}});
  EXPECT_EQ(grid_for(proved, Policy::exact(96)), Dim3{33});
  EXPECT_EQ(grid_for(proved, Policy::exact(48)), refused);
  const CaptureSpec in_parts = proved_for("row_for_each_warp", {25, 48}, {{30, 0}});
  EXPECT_FALSE(leaves_geometry_open(in_parts.proved.value()));
}

TEST(ProvedContract, KeepsEachAxisThatIsNotProved) {
  const CaptureSpec rows = proved_for("row_for_each_grid_row", {{8, 50}, 128}, {{1000, 0}});
  EXPECT_EQ(grid_for(rows, Policy::exact(512)), (Dim3{2, 50}));
  EXPECT_EQ(grid_for(rows, Policy::exact({128, 2})), refused);
  EXPECT_EQ(grid_for(proved_for("row_for_each_block", {50, 128}, {{1000, 0}}), Policy::exact(512)),
            Dim3{50});
}

TEST(ProvedContract, SaysWhatStandsInTheWayAndWhere) {
  const CaptureSpec shared = proved_for("with_shared_memory", {8, 128}, {{0, 0}});
  EXPECT_FALSE(leaves_geometry_open(shared.proved.value()));
  EXPECT_EQ(grid_for(shared, Policy::exact(128)), Dim3{8});
  EXPECT_EQ(grid_for(shared, Policy::exact(64)), refused);
  EXPECT_THAT(shared.reason,
              testing::MatchesRegex(R"(it uses shared memory \(bounds.cu:[0-9]+\))"));
  EXPECT_EQ(
      worker::capture_spec({.launch = of_1056, .ptx = {.problem = "it has none"}}).capture.reason,
      "it has none");
  EXPECT_THAT(worker::capture_spec({.launch = of_1056, .ptx = {".version 8.0"}}).capture.reason,
              testing::HasSubstr("cut short"));
}

/// The bytes, from its pointer, that a kernel of bounds.cu reaches.
std::pair<std::int64_t, std::int64_t> reached_by(const std::string& symbol, const Scalars& call) {
  const std::string text = read_file(COMPILED_KERNELS "/bounds.90.ptx");
  const ptx::Module module = ptx::read_module(text);
  const ptx::ProvedKernel kernel{module, symbol};
  const std::string bytes{reinterpret_cast<const char*>(call.data()), sizeof call};
  const std::array arguments{std::string(8, '\x10'), bytes.substr(0, 4), bytes.substr(4)};
  const ptx::ReachedArray array = ptx::Reach{kernel}.arrays(of_1056, arguments).at(0);
  EXPECT_TRUE(array.is_written);
  return {array.begin, array.end};
}

TEST(Reach, EndsAtTheGuardOrTheGridAndIsOpenInALoop) {
  using Bytes = std::pair<std::int64_t, std::int64_t>;
  EXPECT_EQ(reached_by("in_chunks", {100, 1000}), (Bytes{400, 4000}));
  EXPECT_EQ(reached_by("in_chunks", {100, 9000}), (Bytes{400, 4 * 1156}));
  EXPECT_EQ(reached_by("unguarded", {0, 0}), (Bytes{0, 4 * 1056}));
  EXPECT_GE(reached_by("strided", {1 << 20, 0}).second, 4 << 20);
}

TEST(ProvedKernelName, ChangesWithTheCodeAndTheContractButNotWithTheSize) {
  const auto name_of = [](const std::string& symbol, const Launch& launch) {
    return worker::capture_spec({.symbol = symbol,
                                 .launch = launch,
                                 .ptx = {read_file(COMPILED_KERNELS "/bounds.90.ptx")}})
        .name;
  };
  EXPECT_THAT(name_of("in_chunks", of_1056), testing::MatchesRegex("in_chunks@[0-9a-f]{8}"));
  EXPECT_EQ(name_of("in_chunks", of_1056), name_of("in_chunks", {7, 512}));
  EXPECT_NE(name_of("in_chunks", of_1056), name_of("in_chunks", {{33, 2}, 32}));
  EXPECT_EQ(name_of("with_shared_memory", of_1056), name_of("with_shared_memory", {7, 32}));
  EXPECT_NE(name_of("with_shared_memory", of_1056), name_of("with_shared_memory", {33, 64}));
}

}  // namespace
}  // namespace gridtune::test
