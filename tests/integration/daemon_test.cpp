// The daemon's life, and what it does with requests that the CLI would never send.
#include <poll.h>
#include <sys/socket.h>

#include <set>

#include "tests/integration/fake_gpu.hpp"
#include "tests/integration/raw_client.hpp"

namespace gridtune::test {
namespace {

using testing::AllOf;
using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

class Daemon : public FakeGpu {
 protected:
  pid_t start() {
    home.json({"list"});
    return static_cast<pid_t>(status().pid);
  }

  [[nodiscard]] bool running() const { return home.json({"status"}).at("running"); }

  /// Every gridtuned that was started for this home.
  [[nodiscard]] std::set<pid_t> daemons() const {
    const std::string mark = "GRIDTUNE_HOME=" + home.folder().string() + '\0';
    std::set<pid_t> pids;
    for (const auto& process : std::filesystem::directory_iterator{"/proc"}) {
      if (read_file(process.path() / "comm") == "gridtuned\n" &&
          read_file(process.path() / "environ").find(mark) != std::string::npos) {
        pids.insert(std::stoi(process.path().filename()));
      }
    }
    return pids;
  }

  [[nodiscard]] std::string error_for(const std::string& line) const {
    return RawClient{home.folder()}.send(line + '\n').error();
  }
};

TEST_F(Daemon, StatusStopAndVersionDoNotStartOne) {
  for (const char* command : {"status", "stop"}) {
    const Finished finished = home.gridtune({command});
    EXPECT_EQ(finished.status, 0);
    EXPECT_THAT(finished.out, HasSubstr("No daemon is running"));
  }
  EXPECT_EQ(home.json({"--version"}).at("version"), GRIDTUNE_VERSION);
  EXPECT_FALSE(running());
}

TEST_F(Daemon, KeepsNothingOfTheCommandThatStartedIt) {
  home.set("CUDA_VISIBLE_DEVICES", "3");
  home.set("GRIDTUNE_HOME", ".");
  const pid_t pid = start();
  const std::filesystem::path process = "/proc/" + std::to_string(pid);
  EXPECT_EQ(::getsid(pid), pid);
  EXPECT_EQ(std::filesystem::read_symlink(process / "cwd"), "/");
  EXPECT_EQ(std::filesystem::read_symlink(process / "fd/1"), "/dev/null");
  EXPECT_EQ(read_file(process / "environ").find("CUDA_VISIBLE_DEVICES"), std::string::npos);
  EXPECT_TRUE(std::filesystem::equivalent(status().database, home.folder() / "gridtune.db"));
}

TEST_F(Daemon, StopsCleanlyInTheMiddleOfASweep) {
  add({gated("slow")});
  Process waiting = home.start("bin/gridtune", {"tune"});
  ASSERT_TRUE(reaches_gate());
  const Status before = status();
  EXPECT_EQ(home.json({"stop"}).at("stopped"), true);
  EXPECT_FALSE(std::filesystem::exists(before.socket));
  EXPECT_TRUE(refused(waiting.wait(), 1, ""));
  EXPECT_TRUE(ends(before.pid));
  EXPECT_TRUE(ends(before.workers.at(0)));
}

TEST_F(Daemon, TwentyCommandsAtOnceStartExactlyOne) {
  std::vector<Process> commands;
  commands.reserve(20);
  for (int i = 0; i < 20; ++i) {
    commands.push_back(home.start("bin/gridtune", {"list"}));
  }
  for (Process& command : commands) {
    const Finished finished = command.wait();
    EXPECT_EQ(finished.status, 0) << finished;
  }
  EXPECT_THAT(daemons(), testing::ElementsAre(status().pid));
}

TEST_F(Daemon, AStaleSocketIsReplaced) {
  const pid_t killed = start();
  kill_daemon();
  ASSERT_TRUE(std::filesystem::is_socket(home.folder() / "socket"));
  EXPECT_FALSE(running());
  EXPECT_NE(start(), killed);
}

TEST_F(Daemon, ARequestThatALeavingDaemonNeverReadGoesToTheNext) {
  FileDescriptor leaving{::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0)};
  const SocketAddress address{home.folder() / "socket"};
  ASSERT_EQ(::bind(leaving.get(), address.get(), SocketAddress::length()), 0);
  ASSERT_EQ(::listen(leaving.get(), 1), 0);
  Process command = home.start("bin/gridtune", {"list"});
  pollfd connected{leaving.get(), POLLIN, 0};
  ASSERT_TRUE(eventually([&] { return ::poll(&connected, 1, 0) == 1; }));
  leaving = FileDescriptor{};
  const Finished finished = command.wait();
  EXPECT_EQ(finished.status, 0) << finished;
}

TEST_F(Daemon, KilledLeavesNoWorkerAndItsJobResumes) {
  const FakeKernel slow = gated("slow");
  add({slow});
  const JobReport report = home.json({"tune", "--detach"});
  ASSERT_TRUE(reaches_gate());
  ASSERT_TRUE(eventually([&] { return served(slow, 1 << 12).origin == Origin::tuned; }));
  const Status before = status();
  kill_daemon();
  EXPECT_TRUE(ends(before.workers.at(0)));

  open_gate();
  EXPECT_TRUE(job_becomes(report.job.id, JobState::done));
  EXPECT_EQ(served(slow, 1 << 12).origin, Origin::tuned);
  EXPECT_EQ(served(slow, 1 << 24).origin, Origin::tuned);
}

TEST_F(Daemon, ExitsWithAFailureWhenItsLockOrASocketIsDeleted) {
  for (const char* name : {"socket", "demand", "lock"}) {
    Process daemon = home.start("bin/gridtuned", {});
    ASSERT_TRUE(eventually([this] { return running(); }));
    std::filesystem::remove(home.folder() / name);
    ASSERT_TRUE(ends(daemon.pid())) << name;
    const Finished finished = daemon.wait();
    EXPECT_EQ(finished.status, 1);
    EXPECT_THAT(finished.err, HasSubstr(std::string{name} + " was deleted"));
  }
}

TEST_F(Daemon, ExitsWhenItsFolderIsDeletedAndLeavesItsSuccessorAlone) {
  const std::filesystem::path folder = home.folder() / "inner";
  home.set("GRIDTUNE_HOME", folder);
  const pid_t first = start();
  std::filesystem::remove_all(folder);
  const pid_t second = start();
  ASSERT_TRUE(ends(first));
  EXPECT_EQ(status().pid, second);
  EXPECT_TRUE(std::filesystem::exists(folder / "demand"));
}

TEST_F(Daemon, OffersItsWorkersToTheOomKillerFirst) {
  add({gated("slow")});
  home.json({"tune", "--detach"});
  ASSERT_TRUE(reaches_gate());
  EXPECT_EQ(read_file(fmt::format("/proc/{}/oom_score_adj", status().workers.back())), "1000\n");
  open_gate();
}

TEST_F(Daemon, WorksInAFolderTooDeepForASocketAddress) {
  const std::filesystem::path deep = home.folder() / std::string(120, 'd');
  home.set("GRIDTUNE_HOME", deep);
  start();
  EXPECT_EQ(status().socket, deep / "socket");
}

TEST_F(Daemon, RefusesMalformedRequestsAndServesOthers) {
  const pid_t pid = start();
  RawClient stalled{home.folder()};
  stalled.send(R"({"protocol": 1, "comm)");
  for (const char* request :
       {"not JSON", "[]", "{}", "\xff\xfe", R"({"protocol": 1, "command": 7})",
        R"({"protocol": 1, "command": "cancel", "arguments": {"id": "one"}})",
        R"({"protocol": 1, "command": "tune", "arguments": {"sizes": [{"size": [-1, 1, 1]}]}})"}) {
    EXPECT_NE(error_for(request), "") << request;
  }
  EXPECT_THAT(error_for(R"({"protocol": 1, "command": "dance"})"), HasSubstr("dance"));
  EXPECT_THAT(error_for(R"({"protocol": 99, "command": "list"})"), HasSubstr("99"));
  EXPECT_NE(error_for(std::string(100'000, '[')), "");
  EXPECT_NE(error_for(std::string(32 << 20, 'x')), "");
  EXPECT_EQ(status().pid, pid);
}

using Doctor = FakeGpu;

TEST_F(Doctor, WarnsOfAMissingGpuAndPointsToReplay) {
  home.set("CUDA_VISIBLE_DEVICES", "");
  const Finished finished = home.gridtune({"doctor"});
  EXPECT_EQ(finished.status, 0) << finished;
  EXPECT_THAT(finished.out, AllOf(ContainsRegex("warn +gpu"), HasSubstr("gridtune replay"),
                                  ContainsRegex("ok +database"), Not(HasSubstr("fail "))));
}

TEST_F(Doctor, FailsWhenTheDaemonCannotStart) {
  configure("launch_timeout = ");
  const Finished finished = home.gridtune({"doctor"});
  EXPECT_TRUE(refused(finished, 1, "settings.toml"));
  EXPECT_THAT(finished.out, ContainsRegex("fail +daemon"));
}

TEST_F(Doctor, FindsADamagedTableAndItsRemedyWorks) {
  home.set("CUDA_VISIBLE_DEVICES", "");
  home.json({"list"});
  home.write("table", "this was overwritten by something else");
  EXPECT_TRUE(refused(home.gridtune({"doctor"}), 1, "damaged"));
  home.json({"stop"});
  EXPECT_EQ(home.gridtune({"doctor"}).status, 0);
}

}  // namespace
}  // namespace gridtune::test
