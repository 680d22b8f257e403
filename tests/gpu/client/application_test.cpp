// Separate applications, with the real CLI, daemon, worker and GPU.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <csignal>
#include <sstream>

#include "client/protocol/daemon_messages.hpp"
#include "client/protocol/json_fields.hpp"
#include "tests/support/home.hpp"
#include "tests/support/needs_gpu.hpp"

namespace gridtune::test {
namespace {

using testing::AllOf;
using testing::Each;
using testing::HasSubstr;

Words lines_of(const std::string& text) {
  Words lines;
  std::istringstream stream{text.substr(0, text.rfind('\n') + 1)};
  for (std::string line; std::getline(stream, line);) {
    lines.push_back(line);
  }
  return lines;
}

class GpuApplication : public NeedsGpu {
 protected:
  /// Returns the winner's launch, as the applications print it.
  std::string tune(const std::string& kernel, const std::string& size) const {
    const JobReport report =
        home_.json({"tune", built("plugins/" + kernel + ".so"), "--size", size});
    const Launch launch = report.results.at(0).launch;
    return fmt::format("<<<{}, {}>>>", launch.grid.x, launch.block.x);
  }

  std::string run(const std::string& program) const {
    const Finished finished = home_.start("tests/bin/" + program, {}).wait();
    EXPECT_EQ(finished.status, 0) << finished;
    return finished.out;
  }

  Home home_;
};

TEST_F(GpuApplication, AFirstQueryIsCapturedIntoAGraphWithTheDaemonUpOrDown) {
  const std::string winner = tune("saxpy", "2^16");
  const auto is_right =
      AllOf(HasSubstr("captured: " + winner + " tuned"), HasSubstr("results: 7 to 7"));
  EXPECT_THAT(run("saxpy_application"), is_right);
  EXPECT_THAT(home_.gridtune({"list"}).out, HasSubstr("early")) << "the daemon heard nothing";
  home_.json({"stop"});
  EXPECT_THAT(run("saxpy_application"), is_right);
}

TEST_F(GpuApplication, QueriesAnswerBeforeAndAfterMain) {
  EXPECT_THAT(run("saxpy_application"),
              AllOf(HasSubstr("before main: <<<256, 256>>> default"),
                    HasSubstr("at exit, a new kernel: <<<256, 256>>> default"),
                    HasSubstr("at exit: <<<256, 256>>> default")));
}

TEST_F(GpuApplication, AnEditThatKeepsTheRegisterCountGetsTheDefaultAndIsReported) {
  tune("saxpy", "2^16");
  const Words original = lines_of(run("saxpy_application"));
  const std::string edited = run("edited_saxpy_application");
  ASSERT_THAT(original.at(1), HasSubstr(" tuned"));
  ASSERT_THAT(original.at(3), HasSubstr("registers: "));
  EXPECT_THAT(edited, AllOf(HasSubstr(original.at(3) + "\n"), HasSubstr("results: 5 to 5"),
                            HasSubstr("captured: <<<256, 256>>> default"),
                            HasSubstr("another fingerprint")));
  EXPECT_THAT(home_.gridtune({"list"}).out, HasSubstr("another fingerprint"));
}

TEST_F(GpuApplication, ARunningProgramTakesTheWinnerAndKeepsItWhenTheDaemonIsKilled) {
  const Process program = home_.start("bin/gridtune-example", {"2^20", "--watch", "200"});
  const std::string output = fmt::format("/proc/{}/fd/1", program.pid());
  Words lines;
  const auto prints = [&](const auto& condition) {
    return eventually([&] {
             lines = lines_of(read_file(output));
             return !is_alive(program.pid()) || (!lines.empty() && condition());
           }) &&
           is_alive(program.pid());
  };
  ASSERT_TRUE(prints([&] { return lines.size() > 1; }));
  EXPECT_THAT(lines[1], AllOf(HasSubstr("histogram <<<4096, 256>>>"), HasSubstr(" default ")));

  const auto is_winner = AllOf(HasSubstr(tune("histogram", "2^20")), HasSubstr(" tuned "));
  ASSERT_TRUE(prints([&] { return testing::Value(lines.back(), is_winner); })) << dump(lines);
  EXPECT_THAT(lines, testing::Contains(AllOf(is_winner, HasSubstr("changed"))));

  const auto daemon = static_cast<pid_t>(home_.json({"status"}).get<Status>().pid);
  ASSERT_EQ(::kill(daemon, SIGKILL), 0);
  ASSERT_TRUE(eventually([daemon] { return !is_alive(daemon); }));
  const std::size_t before = lines_of(read_file(output)).size();
  ASSERT_TRUE(prints([&] { return lines.size() >= before + 2; }));
  EXPECT_THAT((Words{lines.end() - 2, lines.end()}), Each(is_winner));
}

}  // namespace
}  // namespace gridtune::test
