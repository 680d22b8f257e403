// The report's format, and libgridtune against a socket that stands in for the daemon's.
#include <dlfcn.h>
#include <gtest/gtest.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <thread>

#include "client/lib/demand_reporter.hpp"
#include "client/system/socket_address.hpp"
#include "tests/support/scratch_folder.hpp"

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/lsan_interface.h>
#endif

namespace gridtune {
namespace {

using Counts = std::vector<DemandCount>;

constexpr Contract saxpy = contract("saxpy").grid_stride();
constexpr gridtune_device card{"Card", 9, 0, 100, 0};
constexpr std::int64_t ms = 1'000'000;

DemandReport sample() { return {"saxpy", 7, {"Card", 9, 0, 100}, "why", {{{3, 4, 5}, 6, true}}}; }

TEST(DemandFormat, TheFullestReportFitsAndReadsBack) {
  DemandReport report = sample();
  report.kernel = report.device.name = report.mismatch = std::string(max_demand_name_bytes, 'x');
  report.counts.resize(max_demand_counts, report.counts.front());
  EXPECT_EQ(decode_demand(encode_demand(report)), report);
}

TEST(DemandFormat, AnyCutOrChangedByteIsRefused) {
  const std::string whole = encode_demand(sample());
  for (std::size_t i = 0; i < whole.size(); ++i) {
    std::string changed = whole;
    changed[i] ^= 1;
    EXPECT_FALSE(decode_demand(changed)) << i;
    EXPECT_FALSE(decode_demand(whole.substr(0, i))) << i;
  }
}

TEST(DemandFormat, WhatNoClientSendsIsRefused) {
  std::vector<DemandReport> reports(6, sample());
  reports[0].kernel.clear();
  reports[1].kernel.resize(max_demand_name_bytes + 1, 'x');
  reports[2].device.name = "replay:lab";
  reports[3].counts[0].size.y = 0;
  reports[4].counts[0].size.x = UINT64_MAX;
  reports[5].counts.resize(max_demand_counts + 1, sample().counts[0]);
  for (const DemandReport& report : reports) {
    EXPECT_FALSE(decode_demand(encode_demand(report)));
  }
}

Counts take(client::DemandCounter& counter) {
  Counts taken;
  counter.report([&taken](const Counts& counts) {
    taken = counts;
    return true;
  });
  return taken;
}

TEST(DemandCounter, SamplesAlternatingSizesFairlyOnManyThreads) {
  client::DemandCounter counter;
  std::vector<std::jthread> threads(4);
  for (std::jthread& thread : threads) {
    thread = std::jthread{[&counter] {
      for (int i = 0; i < 1'000'000; ++i) {
        counter.count(1000, i % 2 == 0);
      }
    }};
  }
  threads.clear();
  const Counts counts = take(counter);
  ASSERT_EQ(counts.size(), 2);
  for (const DemandCount& count : counts) {
    EXPECT_NEAR(static_cast<double>(count.launches), 2e6, 3e5);  // eight standard deviations
  }
}

TEST(DemandCounter, AFullTableLosesRangesButMixesNoneUp) {
  client::DemandCounter counter;
  for (int i = 0; i < 30 * 30; ++i) {
    counter.count({1 << (i % 30), 1 << (i / 30)}, true);
  }
  const Counts counts = take(counter);
  EXPECT_GT(counts.size(), max_demand_counts / 2);
  for (const DemandCount& count : counts) {
    EXPECT_EQ(count.launches, 1);
  }
}

std::uint64_t launches_of(const Counts& counts) {
  std::uint64_t launches = 0;
  for (const DemandCount& count : counts) {
    launches += count.launches;
  }
  return launches;
}

class Reports : public testing::Test {
 protected:
  Reports() { ::setenv("GRIDTUNE_HOME", folder_.path().c_str(), 1); }

  void listen() {
    socket_ = FileDescriptor{::socket(AF_UNIX, SOCK_DGRAM | SOCK_NONBLOCK, 0)};
    ASSERT_EQ(::bind(socket_.get(), SocketAddress{path_}.get(), SocketAddress::length()), 0);
  }

  /// The counts of all the reports that wait.
  Counts received() {
    Counts counts;
    std::string buffer(max_demand_report_bytes, '\0');
    for (ssize_t got = 0; (got = ::recv(socket_.get(), buffer.data(), buffer.size(), 0)) > 0;) {
      last_ = decode_demand(buffer.substr(0, static_cast<std::size_t>(got))).value();
      counts.insert(counts.end(), last_.counts.begin(), last_.counts.end());
    }
    return counts;
  }

  static Handle open() { return Handle{saxpy, {.device = &card}}; }
  static void launch(const Handle& handle, Size size) { static_cast<void>(handle.query(size)); }

  [[nodiscard]] client::DemandReporter reporter() const {
    return {client::describe_application(saxpy, {.device = &card}), {folder_ / "absent", path_}};
  }

  ScratchFolder folder_;
  std::string path_ = folder_ / "demand";
  FileDescriptor socket_;
  DemandReport last_;
};

TEST_F(Reports, AFirstMissGoesAtOnceAndTheRestAtTheClose) {
  listen();
  {
    const Handle handle = open();
    launch(handle, 1000);
    EXPECT_EQ(received(), (Counts{{1000, 1, true}}));
    EXPECT_EQ(last_.kernel, "saxpy");
    EXPECT_EQ(last_.contract_hash, contract_hash(complete(saxpy)));
    EXPECT_EQ(last_.mismatch, "");
    for (const int size : {512, 1023, 0}) {
      launch(handle, size);
    }
  }
  EXPECT_EQ(received(), (Counts{{1000, 2, true}}));
}

TEST_F(Reports, AnApplicationThatStartsFirstIsHeardOnceADaemonRuns) {
  const Handle handle = open();
  handle.freeze();
  errno = EDOM;
  launch(handle, 1000);
  EXPECT_EQ(errno, EDOM);
  listen();
  Counts counts;
  while ((counts = received()).empty()) {
    static_cast<void>(handle.explain());
    std::this_thread::yield();
  }
  EXPECT_EQ(counts, (Counts{{1000, 1, true}}));
}

TEST_F(Reports, RetriesBackOffAndCountsWaitTenSeconds) {
  client::DemandReporter demand = reporter();
  demand.counter().count(8, true);
  demand.report(0, "");
  for (int miss = 0; miss < 9; ++miss) {
    demand.mark_urgent();
    demand.report(0, "");
  }
  demand.report(100 * ms, "");
  listen();
  demand.report(299 * ms, "");
  EXPECT_EQ(received(), Counts{});
  demand.report(300 * ms, "");
  EXPECT_EQ(received(), (Counts{{8, 1, true}}));

  demand.counter().count(8, false);
  demand.report(10'299 * ms, "");
  EXPECT_EQ(received(), Counts{});
  demand.report(10'300 * ms, std::string{client::mismatch_prefix} + "why");
  EXPECT_EQ(received(), (Counts{{8, 1, false}}));
  EXPECT_EQ(last_.mismatch, "why");
}

TEST_F(Reports, EveryMissOfABurstGoesAtOnceEvenDuringABackOff) {
  const Handle handle = open();
  launch(handle, 1);
  listen();
  launch(handle, 2);
  EXPECT_EQ(received().size(), 2);
  for (int bits = 2; bits < 20; ++bits) {
    launch(handle, 1 << bits);
    EXPECT_EQ(received(), (Counts{{1 << bits, 1, true}}));
  }
}

TEST_F(Reports, AMissThatMeetsAnotherThreadsTableCheckIsSentByThatThread) {
  listen();
  const Handle handle = open();
  for (int bits = 0; bits < 30; ++bits) {
    {
      std::atomic<bool> checking = false;
      const std::jthread checker{[&](const std::stop_token& stop) {
        while (!stop.stop_requested()) {
          handle.freeze(false);  // The next call looks at the table.
          static_cast<void>(handle.explain());
          checking = true;
        }
      }};
      while (!checking) {
        std::this_thread::yield();
      }
      launch(handle, 1 << bits);
    }
    ASSERT_EQ(received(), (Counts{{1 << bits, 1, true}}));
  }
}

TEST_F(Reports, NoneGoesToASocketThatAnyUserCouldHavePlanted) {
  listen();
  if (::chown(path_.c_str(), 61001, 61001) != 0) {
    GTEST_SKIP() << "giving a socket to another user takes root";
  }
  const Handle handle = open();
  launch(handle, 1);
  EXPECT_EQ(received(), (Counts{{1, 1, true}}));
  ASSERT_EQ(::chmod(folder_.path().c_str(), 01777), 0);
  launch(handle, 2);
  EXPECT_EQ(received(), Counts{});
}

TEST_F(Reports, AFullQueueNeitherBlocksNorLosesCounts) {
  listen();
  client::DemandReporter demand = reporter();
  constexpr std::uint64_t launches = 2000;  // a queue usually holds 10 or 512
  for (std::uint64_t i = 0; i < launches; ++i) {
    demand.counter().count(1 << (i % 8), true);
    demand.mark_urgent();
    demand.report(0, "");
  }
  Counts counts = received();
  demand.mark_urgent();
  demand.report(0, "");
  std::ranges::copy(received(), std::back_inserter(counts));
  EXPECT_EQ(launches_of(counts), launches);
}

TEST_F(Reports, AForkedChildReportsOnlyItsOwnLaunches) {
  listen();
  {
    const Handle handle = open();
    launch(handle, 1000);
    received();
    launch(handle, 1000);
    const pid_t child = ::fork();
    if (child == 0) {
      launch(handle, 7);
      ::_exit(0);
    }
    ASSERT_EQ(::waitpid(child, nullptr, 0), child);
    EXPECT_EQ(received(), (Counts{{7, 1, true}}));
  }
  EXPECT_EQ(received(), (Counts{{1000, 1, true}}));
}

TEST_F(Reports, AProgramThatClosesNothingReportsEachLaunchOnceAsItExits) {
  listen();
  const pid_t child = ::fork();
  if (child == 0) {
    ::execl(CARELESS_PROGRAM, CARELESS_PROGRAM, nullptr);
    ::_exit(1);
  }
  int status = -1;
  ::waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
  EXPECT_EQ(launches_of(received()), 111);
}

TEST_F(Reports, AnUnloadedLibraryReportsItsLaunches) {
  listen();
#ifdef __SANITIZE_ADDRESS__
  const __lsan::ScopedDisabler its_handles_are_never_closed;
#endif
  void* library = ::dlopen(CARELESS_LIBRARY, RTLD_NOW);
  ASSERT_NE(library, nullptr);
  reinterpret_cast<void (*)(int)>(::dlsym(library, "launch_often"))(100);
  ASSERT_EQ(::dlclose(library), 0);
  EXPECT_EQ(launches_of(received()), 111);
}

TEST_F(Reports, NoneComesFromANamedTableAReplayOrADisabledLibrary) {
  listen();
  const std::string table = folder_ / "table";
  constexpr gridtune_device recording{"replay:lab", 9, 0, 100, 0};
  launch(Handle{saxpy, {.device = &card, .table = table.c_str()}}, 1000);
  launch(Handle{saxpy, {.device = &recording}}, 1000);
  for (const char* variable : {"GRIDTUNE_DISABLE", "GRIDTUNE_TABLE"}) {
    ::setenv(variable, "1", 1);
    launch(open(), 1000);
    ::unsetenv(variable);
  }
  EXPECT_EQ(received(), Counts{});
}

}  // namespace
}  // namespace gridtune
