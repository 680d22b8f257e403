// From an application's launches to `gridtune list`, and from winners to a frozen table.
#include <csignal>

#include "client/formats/table/demand_report.hpp"
#include "client/protocol/daemon_messages.hpp"
#include "client/system/socket_address.hpp"
#include "tests/integration/fake_gpu.hpp"

namespace gridtune::test {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;

class Applications : public FakeGpu {
 protected:
  Applications() { ::setenv("GRIDTUNE_HOME", home.folder().c_str(), 1); }

  static Origin launch(const FakeKernel& kernel, Size size) {
    return open(kernel).query(size).origin;
  }

  void send(const std::string& datagram) const {
    const FileDescriptor socket{::socket(AF_UNIX, SOCK_DGRAM, 0)};
    ASSERT_GE(::sendto(socket.get(), datagram.data(), datagram.size(), 0,
                       SocketAddress{home.folder() / "demand"}.get(), SocketAddress::length()),
              0);
  }

  [[nodiscard]] std::vector<Demand> demand() const { return home.json({"list"}).at("demand"); }
};

TEST_F(Applications, AMissIsListedAsUntunedUntilItIsTuned) {
  add({dot});
  launch(dot, 1 << 20);
  home.json({"stop"});
  const Demand missed = demand().at(0);
  EXPECT_EQ(missed.state, DemandState::untuned);
  EXPECT_EQ(missed.range, (SizeRange{1 << 20, (1 << 21) - 1}));
  EXPECT_EQ(status().winners, 0);
  EXPECT_THAT(home.gridtune({"list"}).out,
              testing::ContainsRegex("dot +Fake GPU .* 2\\^20 +1 +1 +untuned"));

  home.json({"tune"});
  EXPECT_EQ(launch(dot, 1 << 20), Origin::tuned);
  home.json({"query", "dot", "--size", "7", "--device", "Fake GPU"});
  const std::vector<Demand> rows = demand();
  ASSERT_EQ(rows.size(), 1) << "the CLI's query is no demand";
  EXPECT_EQ(rows[0].state, DemandState::tuned);
  EXPECT_EQ(rows[0].launches, 2);
  EXPECT_EQ(rows[0].default_launches, 1);
}

TEST_F(Applications, OtherKernelsAreListedWithTheReasonAndAsText) {
  add({dot});
  home.json({"tune"});
  launch({.name = "dot", .contract = complete(Contract{})}, 1 << 20);
  launch({.name = "x'); DROP TABLE demand;\x1b[2J"}, 5);
  const std::string text = home.gridtune({"list"}).out;
  EXPECT_THAT(text, HasSubstr("differs from the tuned kernel: it has another contract"));
  EXPECT_THAT(text, HasSubstr("x'); DROP TABLE demand;\\x1b[2J"));
  EXPECT_EQ(demand().at(1).state, DemandState::not_registered);
}

TEST_F(Applications, QueriesAnswerWhileTheDaemonIsFrozen) {
  add({dot});
  home.json({"tune"});
  const auto daemon = static_cast<pid_t>(status().pid);
  ::kill(daemon, SIGSTOP);
  for (int i = 0; i < 1000; ++i) {
    EXPECT_EQ(launch(dot, 1 << 20), Origin::tuned);
  }
  ::kill(daemon, SIGCONT);
  EXPECT_GT(demand().at(0).launches, 0);
}

TEST_F(Applications, OneHandleOutlivesAFrozenAKilledAndARestartedDaemon) {
  const Handle handle = open(dot);
  const auto gets = [&handle](std::uint32_t threads) {
    return eventually([&] { return handle.query(1 << 20).block == Dim3{threads}; });
  };
  EXPECT_EQ(handle.query(1 << 20).origin, Origin::default_launch);
  add({dot});
  EXPECT_TRUE(eventually([&] { return !handle.explain().empty() && !demand().empty(); }));
  home.json({"tune"});
  EXPECT_TRUE(gets(dot.best_threads));

  const auto daemon = static_cast<pid_t>(status().pid);
  for (const int signal : {SIGSTOP, SIGKILL}) {
    ::kill(daemon, signal);
    handle.freeze(false);  // The next query looks at the table.
    EXPECT_EQ(handle.query(1 << 20).block, Dim3{dot.best_threads});
  }
  ASSERT_TRUE(eventually([daemon] { return !is_alive(daemon); }));
  EXPECT_EQ(handle.query(7).origin, Origin::default_launch);

  add({{.name = "dot", .best_threads = 512}});
  home.json({"tune"});
  EXPECT_TRUE(gets(512));
  EXPECT_TRUE(eventually([&] {
    return handle.explain().empty() &&
           std::ranges::any_of(demand(), [](const Demand& row) { return row.range.contains(7); });
  })) << "the miss that no daemon took";
}

TEST_F(Applications, AServedDefaultNeverCountsAsAMeasurement) {
  add({dot, {.name = "unused"}});
  for (int i = 0; i < 5; ++i) {
    EXPECT_EQ(launch(dot, 1 << 20), Origin::default_launch);
  }
  ASSERT_EQ(demand().at(0).default_launches, 5);
  EXPECT_EQ(status().winners, 0);
  EXPECT_EQ(home.gridtune({"show", "dot"}).status, home.gridtune({"show", "unused"}).status);

  const auto tune = [this](const char* kernel) {
    return home.json({"tune", kernel, "--size", "2^20", "--exhaustive"})
        .get<JobReport>()
        .results.at(0);
  };
  const Result used = tune("dot");
  const Result unused = tune("unused");
  EXPECT_EQ(used.policy.block, Dim3{dot.best_threads});
  EXPECT_EQ(used.evaluations, unused.evaluations);
  EXPECT_NEAR(used.default_time_ns.value(), unused.default_time_ns.value(), 0.02 * used.time_ns);
}

TEST_F(Applications, GarbageIsDroppedAndOneKernelsRowsAreBounded) {
  add({dot});
  send("garbage");
  std::string newer = encode_demand({"newer", 1, fake_device().model, {}, {{8, 1, true}}});
  ++newer[7];  // the version
  send(newer);
  send(std::string(2 * max_demand_report_bytes, 'x'));
  for (int z = 0; z < 3; ++z) {
    DemandReport report{"many", 1, fake_device().model};
    for (int i = 0; i < 200; ++i) {
      report.counts.push_back({{1 << (i % 20), 1 << (i / 20), 1 << z}, UINT64_MAX, true});
    }
    send(encode_demand(report));
    EXPECT_EQ(demand().size(), z == 0 ? 200 : 256);
  }
}

TEST_F(Applications, DemandDoesNotKeepAnIdleDaemonAlive) {
  configure("idle_exit = \"1s\"");
  add({dot});
  const auto daemon = static_cast<pid_t>(status().pid);
  EXPECT_TRUE(eventually([&] {
    launch(dot, 1000);
    return !is_alive(daemon);
  }));
}

TEST_F(Applications, AFrozenTableServesFromAReadOnlyFolderWithNoDaemon) {
  add({dot, {.name = "other"}});
  const fs::path folder = home.folder() / "shipped";
  const std::string table = folder / "table";
  fs::create_directory(folder);
  EXPECT_TRUE(refused(home.gridtune({"export", "--table", "-o", table}), 1, "no winners"));
  home.json({"tune", "--exhaustive"});
  home.json({"export", "-o", "lab.json"});
  home.json({"replay", "lab.json"});
  EXPECT_EQ(home.json({"export", "--table", "-o", table, "--device", "replay:lab"}).at("device"),
            "replay:lab");
  EXPECT_EQ(home.json({"export", "--table", "-o", table, "dot"}).at("winners"), 2);
  home.json({"stop"});
  EXPECT_EQ(read_file(table).find("replay:"), std::string::npos);
  EXPECT_NE(fs::status(table).permissions() & fs::perms::others_read, fs::perms::none);

  fs::permissions(folder, fs::perms::owner_read | fs::perms::owner_exec);
  ::setenv("GRIDTUNE_TABLE", table.c_str(), 1);
  EXPECT_EQ(launch(dot, 1 << 20), Origin::tuned);
  EXPECT_EQ(launch({.name = "other"}, 1 << 20), Origin::default_launch);
  ::unsetenv("GRIDTUNE_TABLE");
  fs::permissions(folder, fs::perms::owner_all);
}

}  // namespace
}  // namespace gridtune::test
