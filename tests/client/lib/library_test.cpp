// libgridtune against table files, with no daemon and no GPU.
#include "tests/client/lib/library.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <cstring>
#include <filesystem>
#include <random>

#include <gridtune/plan.hpp>

#include "client/model/keys/hash.hpp"

extern "C" int query_from_c(const char* table, gridtune_answer* answer);

namespace gridtune {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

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

/// The rule for which winner is served, with no index.
const TableWinner* winner_by_rule(const std::vector<TableWinner>& winners, const Size& size) {
  const auto rank = [&size](const TableWinner& w) {
    return std::tuple{!w.range.contains(size), !w.pinned, size_distance(w.size, size)};
  };
  const auto best = std::ranges::min_element(winners, {}, rank);
  return best->range.contains(size) ? &*best : nullptr;
}

TEST_F(Library, RandomOverlappingWinnersAreServedByTheRule) {
  const Contract by_axes[] = {saxpy, saxpy.work(per_thread(), per_thread()),
                              saxpy.work(per_thread(), per_thread(), per_thread())};
  std::mt19937_64 random;
  const auto between = [&random](double low, double high) {
    return std::exp2(std::uniform_real_distribution{low, high}(random));
  };
  for (unsigned round = 0; round < 60; ++round) {
    const Contract declared = complete(by_axes[round % 3]);
    // Small extents meet and tie; those above 2^53 are rounded on their way to a bucket.
    const double lowest = round % 4 == 0 ? 54 : 1;
    std::vector<TableWinner> winners(round < 48 ? 1 + (round / 2) : 4096);
    for (TableWinner& w : winners) {
      w.policy = Policy::capped(32 * (1 + (random() % 32)), 1 + static_cast<int>(random() % 99));
      w.pinned = random() % 10 == 0;
      for (unsigned axis = 0; axis < declared.dimensions; ++axis) {
        const double extent = between(lowest, lowest + 6);
        w.size[axis] = static_cast<std::uint64_t>(extent);
        w.range.min[axis] = static_cast<std::uint64_t>(extent / between(0, 1));
        w.range.max[axis] = static_cast<std::uint64_t>(extent * between(0, 2));
      }
    }
    publish(winners, declared);
    const Handle handle = open(declared);
    for (int probe = 0; probe < 500; ++probe) {
      const TableWinner& near = winners[random() % winners.size()];
      Size size;
      for (unsigned axis = 0; axis < declared.dimensions; ++axis) {
        const std::uint64_t marks[] = {near.size[axis], near.range.min[axis], near.range.max[axis],
                                       static_cast<std::uint64_t>(between(lowest, lowest + 8))};
        size[axis] = std::max<std::uint64_t>(marks[random() % 4] + (random() % 3) - 1, 1);
      }
      const TableWinner* expected = winner_by_rule(winners, size);
      const Policy policy =
          expected != nullptr ? expected->policy : *default_policy(declared, 1024);
      Launch launch;
      ASSERT_EQ(Plan(declared, policy, {card.sm_count}).launch(size, launch), Refusal::none);
      const Answer answer = handle.query(size);
      ASSERT_EQ(answer, launch) << "round " << round << ", probe " << probe;
      ASSERT_EQ(answer.origin == Origin::default_launch, expected == nullptr);
      ASSERT_EQ(answer.origin == Origin::tuned,
                expected && !expected->pinned && expected->size == size);
    }
  }
}

TEST_F(Library, SharedBytesThatGrowWithTheSizeAreComputedAndCheckedAtEachQuery) {
  const Contract staged = saxpy.shared_bytes((4 * size_x) + (16 * block_x));
  publish({winner(1024, {1, 20'000}, 512)}, staged);
  const Handle handle = open(staged);
  EXPECT_EQ(handle.query(1023).shared_bytes, (4 * 1023) + (16 * 512));
  EXPECT_EQ(handle.query(1025).shared_bytes, (4 * 1025) + (16 * 512));
  EXPECT_EQ(handle.query(11'000).origin, Origin::default_launch);
  EXPECT_THROW((void)handle.query(12'000), Exception);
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
  EXPECT_EQ(handle.explain(), "it has not been tuned: there is no table at " + table_);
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

TEST_F(Library, ATableThatAnyoneMayWriteIsReadOnlyIfItIsNamed) {
  publish({near_a_million(512)});
  ASSERT_EQ(::chmod(table_.c_str(), 0666), 0);
  const Handle handle = open();
  EXPECT_EQ(handle.query(1'000'000).origin, Origin::default_launch);
  EXPECT_THAT(handle.explain(), HasSubstr("any user could have written it"));
  EXPECT_EQ(open(saxpy, {.table = table_.c_str()}).query(1'000'000).origin, Origin::tuned);
  ASSERT_EQ(::chmod(table_.c_str(), 0644), 0);
  EXPECT_EQ(fresh_query(handle, 1'000'000).origin, Origin::tuned);
}

/// GRIDTUNE_HOME is another user's folder, with that user's table, in a folder like /tmp.
class AnotherUsersTable : public Library {
 protected:
  void SetUp() override {
    constexpr uid_t stranger = 61001;
    std::filesystem::create_directory(theirs_);
    table_ = theirs_ + "/table";
    publish({near_a_million(512)});
    if (::chown(theirs_.c_str(), stranger, stranger) != 0) {
      GTEST_SKIP() << "giving a file to another user takes root";
    }
    ASSERT_EQ(::chown(table_.c_str(), stranger, stranger), 0);
    ASSERT_EQ(::chmod(folder_.path().c_str(), 01777), 0);
    ::setenv("GRIDTUNE_HOME", theirs_.c_str(), 1);
  }

  std::string theirs_ = folder_ / "theirs";
};

TEST_F(AnotherUsersTable, IsServedOnlyWhereNotEveryoneCouldHavePutIt) {
  const Handle handle = open();
  EXPECT_EQ(handle.query(1'000'000).origin, Origin::default_launch);
  EXPECT_THAT(handle.explain(), HasSubstr("any user could have written it"));
  EXPECT_EQ(open(saxpy, {.table = table_.c_str()}).query(1'000'000).origin, Origin::tuned);
  ASSERT_EQ(::chmod(folder_.path().c_str(), 0755), 0);
  EXPECT_EQ(fresh_query(handle, 1'000'000).origin, Origin::tuned);
}

TEST_F(AnotherUsersTable, IsServedFromAReadOnlyMount) {
  const char* folder = theirs_.c_str();
  if (::unshare(CLONE_NEWNS) != 0 ||
      ::mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr) != 0 ||
      ::mount(folder, folder, nullptr, MS_BIND, nullptr) != 0) {
    GTEST_SKIP() << "mounting is not allowed here";
  }
  EXPECT_EQ(::mount(nullptr, folder, nullptr, MS_REMOUNT | MS_BIND | MS_RDONLY, nullptr), 0);
  EXPECT_EQ(open().query(1'000'000).origin, Origin::tuned);
  EXPECT_EQ(::umount(folder), 0);
}

TEST_F(Library, AFrozenHandleKeepsItsAnswers) {
  publish({near_a_million(512)});
  const Handle handle = open();
  publish({near_a_million(64)});
  handle.freeze();
  EXPECT_EQ(handle.query(1'000'000).block, Dim3(512));
  EXPECT_EQ(fresh_query(handle, 1'000'000).block, Dim3(64));
}

TEST_F(Library, ATableOfAnotherFormatChangesNothingUntilAKnownOneFollows) {
  publish({near_a_million(512)});
  const Handle handle = open();
  publish({near_a_million(64)});
  std::string newer = folder_.read("table");
  ++newer[8];
  const std::uint64_t checksum = hash_bytes(newer.substr(0, 16));
  std::memcpy(&newer[16], &checksum, sizeof checksum);
  std::filesystem::rename(folder_.write("newer", newer), table_);
  EXPECT_EQ(fresh_query(handle, 1'000'000).block, Dim3(512));
  EXPECT_THAT(open().explain(), HasSubstr("needs a newer libgridtune"));
  publish({near_a_million(128)});
  EXPECT_EQ(fresh_query(handle, 1'000'000).block, Dim3(128));
}

TEST_F(Library, AWinnerWithAnUnknownStrategyYieldsToTheDefault) {
  publish({{1000, {1, 9000}, {512, static_cast<Strategy>(7)}}});
  EXPECT_EQ(open().query(1000), (Launch{4, 256}));
  EXPECT_EQ(open().query(1000).origin, Origin::default_launch);
}

TEST_F(Library, APinIsServedWhateverWinsNearItLater) {
  const TableWinner pin{1000, {1, 4'000'000}, Policy::exact(96), true};
  publish({pin});
  const Handle handle = open();
  const Answer before = handle.query(1'000'000);
  EXPECT_EQ(before.origin, Origin::pinned);
  publish({near_a_million(512), pin, winner(5'000'000, {1, 9'000'000}, 64)});
  EXPECT_EQ(fresh_query(handle, 1'000'000), before);
  EXPECT_EQ(handle.query(1000).origin, Origin::pinned);
  EXPECT_EQ(handle.query(4'000'000).block, Dim3(96));
  EXPECT_EQ(handle.query(4'000'001).block, Dim3(64));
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

TEST_F(Library, ACapPerSmOverridesAGridInTheSamePolicy) {
  Contract both = saxpy.default_cap_per_sm(1);
  both.default_launch.grid = {8190, 0, 0};
  const Handle handle = open(both);
  for (int query = 0; query < 3; ++query) {  // The first also reads the table.
    EXPECT_EQ(handle.query(1 << 24).grid.x, card.sm_count);
  }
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

TEST_F(Library, EveryNullPointerIsAnErrorThatNamesTheCall) {
  const gridtune_options options{.struct_size = sizeof options, .device = &card};
  gridtune_handle* handle = nullptr;
  ASSERT_EQ(gridtune_open(&saxpy, &options, &handle), GRIDTUNE_OK);
  const auto expect_named = [](gridtune_status status, const char* call) {
    EXPECT_EQ(status, GRIDTUNE_INVALID_ARGUMENT) << call;
    EXPECT_THAT(gridtune_last_error(), HasSubstr(call));
  };
  std::uint64_t blocks = 0;
  expect_named(gridtune_query(handle, 1, 1, 1, nullptr), "gridtune_query");
  expect_named(gridtune_max_grid(handle, 1, 1, 1, nullptr), "gridtune_max_grid");
  gridtune_answer answer{};
  EXPECT_EQ(gridtune_query(handle, 1000, 2, 1, &answer), GRIDTUNE_REFUSED);
  EXPECT_EQ(Launch::from_c(answer.launch), (Launch{{0, 0, 0}, {0, 0, 0}}));
  expect_named(gridtune_freeze(nullptr, 1), "gridtune_freeze");
  expect_named(gridtune_max_grid(nullptr, 1, 1, 1, &blocks), "gridtune_max_grid");
  expect_named(gridtune_open(&saxpy, &options, nullptr), "gridtune_open");
  gridtune_close(handle);
  expect_named(gridtune_open(nullptr, &options, &handle), "gridtune_open");
  EXPECT_EQ(handle, nullptr);
  gridtune_close(nullptr);
  EXPECT_THAT(gridtune_explain(nullptr), HasSubstr("null"));

  constexpr gridtune_device unnamed{nullptr, 9, 0, 100, 0};
  EXPECT_THAT([&] { open(saxpy, {.device = &unnamed}); },
              ThrowsMessage<Exception>(HasSubstr("needs a name")));
  EXPECT_THAT([] { open(contract(nullptr)); },
              ThrowsMessage<Exception>(HasSubstr("no kernel name")));
}

TEST_F(Library, AContractOfArbitraryWordsIsRefusedOrGivesLaunchesWithinCudasLimits) {
  constexpr std::uint32_t odd_words[] = {1, 2, 3, 5, 33, 1025, 1U << 16U, 1U << 31U, UINT32_MAX};
  constexpr std::size_t first = offsetof(gridtune_contract, axes);
  const gridtune_options options{.struct_size = sizeof options, .device = &card};
  const Contract bases[] = {contract("k"), saxpy.work(per_warp(), per_thread()).default_cap(9, 9),
                            saxpy.blocks({64}).shared_bytes(block_x).default_grid_per_sm(2)};
  int refused = 0;
  for (const Contract& base : bases) {
    for (std::size_t offset = first; offset < sizeof base; offset += 4) {
      for (const std::uint32_t word : odd_words) {
        gridtune_contract odd = base;
        std::memcpy(reinterpret_cast<char*>(&odd) + offset, &word, sizeof word);
        gridtune_handle* handle = nullptr;
        if (gridtune_open(&odd, &options, &handle) != GRIDTUNE_OK) {
          ASSERT_THAT(gridtune_last_error(), HasSubstr("the contract is impossible: "));
          ++refused;
        } else if (gridtune_answer answer;
                   gridtune_query(handle, 1 << 20, 1, 1, &answer) == GRIDTUNE_OK) {
          const Launch launch = Launch::from_c(answer.launch);
          ASSERT_TRUE(launch.blocks() >= 1 && launch.grid.x <= INT32_MAX &&
                      launch.grid.y <= 65535 && launch.block.volume() >= 1 &&
                      launch.block.volume() <= 1024)
              << word << " at byte " << offset;
        }
        gridtune_close(handle);
      }
    }
  }
  EXPECT_GT(refused, 100);
}

TEST_F(Library, InCABlockMayLeaveItsOtherSidesZero) {
  EXPECT_EQ(open(saxpy.default_block({128, 0, 0})).query(1000), (Launch{8, 128}));
  EXPECT_EQ(open(saxpy.blocks({{64, 0, 0}})).query(1000), (Launch{16, 64}));
}

TEST_F(Library, ACProgramGetsTheSameWinner) {
  publish({near_a_million(512)});
  gridtune_answer answer{};
  ASSERT_EQ(query_from_c(table_.c_str(), &answer), GRIDTUNE_OK);
  EXPECT_EQ(Launch::from_c(answer.launch), (Launch{200, 512}));
}

}  // namespace
}  // namespace gridtune
