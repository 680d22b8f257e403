// libgridtune against table files, with no daemon and no GPU.
#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <atomic>
#include <filesystem>
#include <fstream>
#include <thread>

#include <gridtune/gridtune.hpp>
#include <gridtune/rules.hpp>

#include "table.hpp"

extern "C" int query_from_c(const char* table, gridtune_answer* answer);

namespace gridtune {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

constexpr Contract saxpy = contract("saxpy").grid_stride();
constexpr gridtune_device card{"Card", 9, 0, 100, 0};

TableWinner winner(Size size, SizeRange range, Dim3 block) {
  return {size, range, Policy::capped(block, 2)};
}

TableWinner near_a_million(Dim3 block) { return winner(1'000'000, {500'000, 2'000'000}, block); }

class Library : public testing::Test {
 protected:
  void SetUp() override {
    folder_ = testing::TempDir() + "gridtune-XXXXXX";
    ASSERT_NE(::mkdtemp(folder_.data()), nullptr);
    table_ = folder_ + "/table";
    ::setenv("GRIDTUNE_HOME", folder_.c_str(), 1);
  }
  void TearDown() override {
    for (const char* name : {"GRIDTUNE_DISABLE", "GRIDTUNE_LOG", "GRIDTUNE_REQUIRE"}) {
      ::unsetenv(name);
    }
    std::filesystem::remove_all(folder_);
  }

  void publish(std::vector<TableWinner> winners, const Contract& tuned = saxpy) const {
    const TableSection section{
        {"Card", 9, 0, 100}, contract_hash(complete(tuned)), "abc", {}, std::move(winners)};
    std::ofstream{table_ + ".new"} << encode_table({{tuned.name, {section}}});
    std::filesystem::rename(table_ + ".new", table_);
  }

  static Handle open(const Contract& declared = saxpy, gridtune_options options = {}) {
    options.device = options.device != nullptr ? options.device : &card;
    return Handle{declared, options};
  }

  /// Thawing makes the next query look at the table, so no test waits for the clock.
  static Answer fresh_query(const Handle& handle, Size size) {
    handle.freeze(false);
    return handle.query(size);
  }

  std::string folder_;
  std::string table_;
};

TEST_F(Library, ServesAWinnerInsideItsRangeAndTheDefaultOutside) {
  publish({near_a_million(512)});
  const Handle handle = open();
  EXPECT_EQ(handle.query(1'000'000), (Launch{200, 512}));
  EXPECT_EQ(handle.query(1'000'000).origin, Origin::tuned);
  EXPECT_EQ(handle.query(1'000'000).strategy, Strategy::grid_stride);
  EXPECT_EQ(handle.query(500'000).origin, Origin::nearest);
  EXPECT_EQ(handle.query(2'000'000).origin, Origin::nearest);
  EXPECT_EQ(handle.query(499'999).origin, Origin::default_launch);
  EXPECT_EQ(handle.query(2'000'001), (Launch{7813, 256}));
  EXPECT_TRUE(handle.query(0).empty());
  EXPECT_EQ(handle.explain(), "");
}

TEST_F(Library, WhereRangesOverlapTheNearestByRatioWins) {
  publish({winner(1000, {1, 9000}, 64), winner(4000, {1, 9000}, 128)});
  EXPECT_EQ(open().query(1999).block, Dim3(64));
  EXPECT_EQ(open().query(2001).block, Dim3(128));
}

TEST_F(Library, NeverTakesOneShapeForAnotherOfAsManyElements) {
  const Contract image = contract("image").work(per_thread(), per_thread()).grid_stride();
  publish({winner({100, 1'000'000}, {{50, 500'000}, {200, 2'000'000}}, {4, 64})}, image);
  EXPECT_EQ(open(image).query({100, 1'000'000}).origin, Origin::tuned);
  EXPECT_EQ(open(image).query({1'000'000, 100}).origin, Origin::default_launch);
  EXPECT_EQ(open(image).query({100, (1ULL << 32U) + 1'000'000}).origin, Origin::default_launch);
}

TEST_F(Library, AWinnerThatTheContractOrFunctionRulesOutYieldsToTheDefault) {
  const Contract unguarded = contract("k").work(per_thread().block_divides());
  publish({winner(1024, {512, 2048}, 512)}, unguarded);
  EXPECT_EQ(open(unguarded).query(1536).block, Dim3(512));
  EXPECT_EQ(open(unguarded).query(1280), (Launch{5, 256}));
  EXPECT_THROW((void)open(unguarded).query(1025), Exception);
  EXPECT_EQ(open(unguarded, {.max_threads = 128}).query(1024), (Launch{8, 128}));
}

TEST_F(Library, AWinnerDoesNotMakeASizeLaunchableThatTheDefaultRefuses) {
  const Contract unguarded = contract("k").work(per_thread().block_divides());
  publish({winner(1024, {512, 2048}, 64)}, unguarded);
  EXPECT_THROW((void)open(unguarded).query(1024 + 64), Exception);
}

TEST_F(Library, ServesTheDefaultToAnotherKernelOrDeviceAndSaysWhy) {
  publish({near_a_million(512)});
  const gridtune_device slice{"Card", 9, 0, 16, 0};
  const std::pair<Handle, const char*> cases[] = {
      {open(saxpy.powers_of_two()), "another contract"},
      {open(saxpy, {.fingerprint = "abd"}), "another fingerprint"},
      {open(saxpy, {.device = &slice}), "not been tuned on Card"},
      {open(contract("other")), "not been tuned"}};
  for (const auto& [handle, reason] : cases) {
    EXPECT_EQ(handle.query(1'000'000).origin, Origin::default_launch) << reason;
    EXPECT_THAT(handle.explain(), HasSubstr(reason));
  }
  EXPECT_EQ(open(saxpy, {.fingerprint = "abc"}).query(1'000'000).origin, Origin::tuned);
}

TEST_F(Library, ANewWinnerReachesAnOpenHandleByItself) {
  const Handle handle = open();
  EXPECT_EQ(handle.query(1'000'000).origin, Origin::default_launch);
  publish({near_a_million(512)});
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds{30};
  while (handle.query(1'000'000).origin != Origin::tuned) {
    ASSERT_LT(std::chrono::steady_clock::now(), deadline);
  }
}

TEST_F(Library, KeepsTheLastGoodTableThroughDamageAndThenResumes) {
  publish({near_a_million(512)});
  const Handle handle = open();
  std::filesystem::resize_file(table_, 30);
  EXPECT_EQ(fresh_query(handle, 1'000'000).block, Dim3(512));
  EXPECT_THAT(open().explain(), HasSubstr("cut short"));
  std::filesystem::remove(table_);
  EXPECT_EQ(fresh_query(handle, 1'000'000).block, Dim3(512));
  ASSERT_EQ(::mkfifo(table_.c_str(), 0600), 0);
  EXPECT_EQ(fresh_query(handle, 1'000'000).block, Dim3(512));
  publish({near_a_million(64)});
  EXPECT_EQ(fresh_query(handle, 1'000'000).block, Dim3(64));
  publish({});
  EXPECT_EQ(fresh_query(handle, 1'000'000).origin, Origin::default_launch);
}

TEST_F(Library, AFrozenHandleKeepsItsAnswers) {
  publish({near_a_million(512)});
  const Handle handle = open();
  publish({near_a_million(64)});
  handle.freeze();
  EXPECT_EQ(handle.query(1'000'000).block, Dim3(512));
  EXPECT_EQ(fresh_query(handle, 1'000'000).block, Dim3(64));
}

TEST_F(Library, QueriesThatRaceWithPublishingSeeWholeWinners) {
  publish({{1'000'000, {1, 2'000'000}, Policy::capped(64, 1)}});
  const Handle handle = open();
  std::atomic<bool> done = false;
  std::vector<std::jthread> readers(3);
  for (auto& reader : readers) {
    reader = std::jthread{[&] {
      while (!done) {
        const Answer answer = fresh_query(handle, 1'000'000);
        ASSERT_EQ(answer.grid.x * 64, answer.block.x * 100);
      }
    }};
  }
  for (unsigned i = 0; i < 200; ++i) {
    const unsigned k = 1 + (i % 8);
    publish({{1'000'000, {1, 2'000'000}, Policy::capped(64 * k, k)}});
  }
  done = true;
}

TEST_F(Library, AForkedChildGetsNewWinners) {
  const Handle handle = open();
  publish({near_a_million(512)});
  const pid_t child = ::fork();
  if (child == 0) {
    ::_exit(fresh_query(handle, 1'000'000).origin == Origin::tuned ? 0 : 1);
  }
  int status = -1;
  ::waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
  EXPECT_EQ(fresh_query(handle, 1'000'000).origin, Origin::tuned);
}

TEST_F(Library, MaxGridBoundsEveryFutureWinner) {
  EXPECT_EQ(open().max_grid(3200), 100U);
  EXPECT_EQ(open(saxpy.max_blocks(40)).max_grid(3200), 40U);
  EXPECT_EQ(open(saxpy.default_grid(500)).max_grid(3200), 500U);
}

TEST_F(Library, SwitchesDisableExplainAndRequire) {
  publish({near_a_million(512)});
  ::setenv("GRIDTUNE_REQUIRE", "1", 1);
  EXPECT_NO_THROW(open());
  EXPECT_THAT([] { open(contract("other")); }, ThrowsMessage<Exception>(HasSubstr("REQUIRE")));
  ::setenv("GRIDTUNE_DISABLE", "1", 1);
  ::setenv("GRIDTUNE_LOG", "1", 1);
  testing::internal::CaptureStderr();
  const Handle handle = open();
  EXPECT_EQ(handle.query(1'000'000).origin, Origin::default_launch);
  EXPECT_EQ(handle.query(1'000'000).origin, Origin::default_launch);
  EXPECT_EQ(testing::internal::GetCapturedStderr(),
            "gridtune: saxpy at 1000000x1x1: grid 3907x1x1, block 256x1x1 "
            "(default: GRIDTUNE_DISABLE is set)\n");
}

TEST_F(Library, MisuseGetsAStatusAndAMessage) {
  gridtune_handle* handle = nullptr;
  gridtune_answer answer{};
  EXPECT_EQ(gridtune_open(nullptr, nullptr, &handle), GRIDTUNE_INVALID_ARGUMENT);
  EXPECT_EQ(gridtune_query(nullptr, 1, 1, 1, &answer), GRIDTUNE_INVALID_ARGUMENT);
  EXPECT_THAT(gridtune_last_error(), HasSubstr("null"));
  const gridtune_contract unsized{};
  EXPECT_EQ(gridtune_open(&unsized, nullptr, &handle), GRIDTUNE_INVALID_ARGUMENT);
  EXPECT_THAT([] { open(saxpy.threads(2000, 3000)); },
              ThrowsMessage<Exception>(HasSubstr("allows no block")));
  EXPECT_THAT([] { (void)open().query(-3); }, ThrowsMessage<Exception>(HasSubstr("negative")));
}

TEST_F(Library, ACProgramGetsTheSameWinner) {
  publish({near_a_million(512)});
  gridtune_answer answer{};
  ASSERT_EQ(query_from_c(table_.c_str(), &answer), GRIDTUNE_OK);
  EXPECT_EQ(Launch::from_c(answer.launch), (Launch{200, 512}));
}

}  // namespace
}  // namespace gridtune
