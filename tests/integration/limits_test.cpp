// Each limit in docs/daemon.md: what is within it is served, and what is past it is refused.
#include <fcntl.h>

#include "client/formats/table/demand_report.hpp"
#include "tests/integration/other_users.hpp"

namespace gridtune::test {
namespace {

using testing::HasSubstr;

std::string padded_status(std::size_t bytes) {
  const std::string line = request("status");
  return std::string(bytes - line.size(), ' ') + line;
}

class Limit : public FakeGpu {
 protected:
  RawClient connect() {
    if (!std::exchange(started_, true)) {
      home.json({"list"});
    }
    return RawClient{home.folder()};
  }

 private:
  bool started_ = false;
};

TEST_F(Limit, ARequestHasAtMostOneMebibyte) {
  EXPECT_EQ(connect().send(padded_status(1 << 20)).error(), "");
  EXPECT_THAT(connect().send(padded_status((1 << 20) + 1)).error(), HasSubstr("limit is 1 MiB"));
}

TEST_F(Limit, ARequestHasAtMost32Levels) {
  Json nested = Json::object();
  for (int level = 2; level < 32; ++level) {
    nested = {{"in", nested}};
  }
  EXPECT_EQ(connect().send(request("status", nested)).error(), "");
  EXPECT_THAT(connect().send(request("status", {{"in", nested}})).error(), HasSubstr("32 levels"));
}

TEST_F(Limit, ARequestHasAtMost128Files) {
  const std::string path = home.write("a.so", fake_plugin({{.name = "a"}}));
  const FileDescriptor file{::open(path.c_str(), O_RDONLY | O_CLOEXEC)};
  const auto error_with = [&](std::size_t files) {
    const CheckRequest check{.plugins = Words(files, path), .gpu = "?"};
    return connect().send(request("check", check), std::vector(files, file.get())).error();
  };
  EXPECT_THAT(error_with(128), HasSubstr("not a GPU's UUID"));
  EXPECT_THAT(error_with(129), HasSubstr("at most 128 files"));
}

TEST_F(Limit, HalfSentRequestsShare16MebibytesAndSmallOnesStillPass) {
  std::vector<RawClient> stalled;
  for (int i = 0; i < 17; ++i) {
    stalled.emplace_back(connect()).send(std::string(1 << 20, ' '));
  }
  const auto is_refused = [](const RawClient& client) { return client.has(POLLIN); };
  ASSERT_TRUE(eventually([&] { return std::ranges::any_of(stalled, is_refused); }));
  EXPECT_THAT(std::ranges::find_if(stalled, is_refused)->error(), HasSubstr("too many large"));
  EXPECT_FALSE(is_refused(stalled.front()));
  EXPECT_EQ(connect().send(request("status")).error(), "");
}

TEST_F(Limit, ASlowRequestIsCutOffButAJobMayTakeLonger) {
  configure("client_timeout = \"1s\"");
  add({gated("slow")});
  Process sweep = home.start("bin/gridtune", {"tune"});
  ASSERT_TRUE(reaches_gate());
  RawClient slow = connect();
  EXPECT_THAT(slow.send(R"({"protocol": 1, "comm)").error(), HasSubstr("within 1s"));
  EXPECT_FALSE(slow.receive());
  open_gate();
  EXPECT_EQ(sweep.wait().status, 0);
}

TEST_F(Limit, UnreadRepliesShare32MebibytesAndTheOldestGoes) {
  // The refusal quotes the name.
  const std::string large = request(std::string(1'000'000, 'x'));
  std::vector<RawClient> deaf;
  while (deaf.size() < 36) {
    deaf.emplace_back(connect()).send(large);
    ASSERT_TRUE(eventually([&] { return deaf.back().has(POLLIN); }));
  }
  EXPECT_TRUE(deaf.front().has(POLLRDHUP));
  EXPECT_THAT(deaf[10].error(), HasSubstr("unknown command"));
}

TEST_F(Limit, ThereAreAtMost768Connections) {
  std::vector<RawClient> open;
  while (open.size() < 768) {
    ASSERT_EQ(open.emplace_back(connect()).send(request("status")).error(), "");
  }
  EXPECT_TRUE(refused(home.gridtune({"status"}), 1, "too many connections (768)"));
  open.pop_back();
  EXPECT_TRUE(eventually([this] { return home.gridtune({"status"}).status == 0; }));
}

using LimitForOthers = OtherUsers;

TEST_F(LimitForOthers, LeavesConnectionsForEveryoneElse) {
  start_system_daemon();
  std::vector<RawClient> open;
  const auto fill = [&](uid_t user, std::size_t total) {
    while (open.size() < total) {
      EXPECT_EQ(open.emplace_back(connect_as(user)).send(request("status")).error(), "");
    }
    return connect_as(user).send(request("status")).error();
  };
  EXPECT_THAT(fill(stranger.uid, 512), HasSubstr("you have too many connections"));
  EXPECT_THAT(fill(stranger.uid + 10, 704), HasSubstr("the daemon has too many connections"));
  EXPECT_EQ(as(admin, {"list"}).status, 0);
}

TEST_F(Limit, AtMost100JobsAreQueued) {
  add({gated("slow")});
  RawClient client = connect();
  const std::string tune = request("tune", TuneRequest{.detach = true});
  for (int i = 0; i < 100; ++i) {
    ASSERT_EQ(client.send(tune).error(), "");
  }
  EXPECT_TRUE(refused(home.gridtune({"tune"}), 1, "the queue is full, with 100 jobs"));
  EXPECT_TRUE(refused(home.gridtune({"check", "slow"}), 1, "the queue is full"));
}

TEST_F(Limit, AJobHasAtMost4096SizesAndThereAreAtMost1000Schedules) {
  add({{.name = "dot"}});
  RawClient client = connect();
  const auto schedule = [&client](std::size_t sizes) {
    const ScheduleInfo wanted{.request = {.sizes = {sizes, {1000}}}, .every_ms = 3'600'000};
    return client.send(request("schedule_add", wanted)).error();
  };
  EXPECT_THAT(schedule(4097), HasSubstr("at most 4096 sizes"));
  EXPECT_EQ(schedule(4096), "");
  home.json({"schedule", "remove", "1"});
  for (int i = 0; i < 1000; ++i) {
    ASSERT_EQ(schedule(0), "");
  }
  EXPECT_THAT(schedule(0), HasSubstr("1000 schedules"));
}

TEST_F(Limit, AFloodOfMissesKeeps4096Rows) {
  RawClient client = connect();
  const SocketAddress address{home.folder() / "demand"};
  const FileDescriptor socket{::socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0)};
  DemandReport report{.contract_hash = 1, .device = fake_device().model};
  for (int i = 0; i < 200; ++i) {
    report.counts.push_back({{1 << (i % 20), 1 << (i / 20)}, 1, true});
  }
  for (int flood = 0; flood < 2; ++flood) {
    for (int i = 0; i < 100; ++i) {
      report.kernel = fmt::format("k{}.{}", flood, i);
      const std::string bytes = encode_demand(report);
      ASSERT_GT(::sendto(socket.get(), bytes.data(), bytes.size(), 0, address.get(),
                         SocketAddress::length()),
                0);
      ASSERT_EQ(client.send(request("status")).error(), "");
    }
    EXPECT_EQ(client.send(request("demand")).receive().value().at("result").size(), 4096);
  }
}

TEST_F(Limit, KernelsAreListedInPagesAndTheCommandGetsThemAll) {
  std::vector<FakeKernel> kernels(80);
  for (std::size_t i = 0; i < kernels.size(); ++i) {
    kernels[i].name = fmt::format("k{:03}", i);
  }
  add(kernels);
  EXPECT_EQ(connect().send(request("list")).receive().value().at("result").size(), 32);
  const std::vector<KernelInfo> listed = home.json({"list"}).at("kernels");
  EXPECT_TRUE(std::ranges::equal(listed, kernels, [](const KernelInfo& a, const FakeKernel& b) {
    return a.spec.name == b.name;
  }));
}

TEST_F(Limit, TheSummaryComesInPagesAndTheCommandPrintsThemAll) {
  std::vector<FakeKernel> kernels(300);
  for (std::size_t i = 0; i < kernels.size(); ++i) {
    kernels[i].name = fmt::format("k{:03}", i);
  }
  add(kernels);
  EXPECT_EQ(connect().send(request("summary")).receive().value().at("result").at("rows").size(),
            256);
  const std::string text = home.gridtune({"list"}).out;
  EXPECT_EQ(std::ranges::count(text, '\n'), 301);
  EXPECT_THAT(text, testing::ContainsRegex("k255 [^\n]*\nk256 "));
}

}  // namespace
}  // namespace gridtune::test
