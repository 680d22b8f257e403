#include "client/system/process/process.hpp"

#include <gmock/gmock.h>

#include "client/model/error.hpp"

namespace gridtune {
namespace {

using testing::HasSubstr;
using testing::Not;

std::string output_of(ProcessSpec spec) {
  ConnectedEnds pipe = make_pipe("for a test");
  spec.redirections.push_back({STDOUT_FILENO, pipe.child.get()});
  const pid_t child = start_process(std::move(spec));
  pipe.child = FileDescriptor{};
  std::string text;
  for (char c = 0; ::read(pipe.parent.get(), &c, 1) == 1;) {
    text += c;
  }
  wait_for_process(child);
  return text;
}

TEST(Process, GetsItsFolderAndTheChangesToItsEnvironment) {
  for (const char* name : {"KEPT", "KEPT_NOT", "CHANGED"}) {
    ::setenv(name, "old", 1);
  }
  EXPECT_EQ(output_of({.words = {"sh", "-c", "echo $KEPT ${KEPT_NOT-unset} $CHANGED; pwd"},
                       .environment = environment_with({"KEPT_NOT", "CHANGED=a=b"}),
                       .folder = "/"}),
            "old unset a=b\n/\n");
}

TEST(Process, InheritsDescriptorsUnlessTheyAreClosed) {
  const ConnectedEnds pipe = make_pipe("for a test");
  const FileDescriptor leaked{::fcntl(pipe.parent.get(), F_DUPFD, 50)};
  const std::vector<std::string> words{"readlink", "/proc/self/fd/" + std::to_string(leaked.get())};
  EXPECT_THAT(output_of({.words = words}), HasSubstr("pipe:"));
  EXPECT_EQ(output_of({.words = words, .closes_descriptors = true}), "");
}

TEST(Process, InheritsTheStateOfSignalsUnlessThatIsSet) {
  const std::vector<std::string> words{"cat", "/proc/self/status"};
  sigset_t hangup;
  ::sigemptyset(&hangup);
  ::sigaddset(&hangup, SIGHUP);
  const BlockedSignals blocked;
  const auto before = std::signal(SIGHUP, SIG_IGN);
  const std::string inherited = output_of({.words = words});
  const std::string set =
      output_of({.words = words, .resets_signals = true, .signal_mask = hangup});
  std::signal(SIGHUP, before);

  // SIGHUP is the lowest bit of each mask.
  const auto ignores_hangup = testing::ContainsRegex("SigIgn:\t[0-9a-f]*[13579bdf]\n");
  EXPECT_THAT(inherited, ignores_hangup);
  EXPECT_THAT(inherited, HasSubstr("SigBlk:\tffff"));
  EXPECT_THAT(set, Not(ignores_hangup));
  EXPECT_THAT(set, HasSubstr("SigBlk:\t0000000000000001\n"));
}

TEST(Process, LeadsAGroupOrASessionOnlyIfAsked) {
  using enum ProcessGroup;
  for (const ProcessGroup group : {inherited, new_group, new_session}) {
    const pid_t child = start_process({.words = {"sleep", "100"}, .group = group});
    EXPECT_EQ(::getpgid(child) == child, group != inherited);
    EXPECT_EQ(::getsid(child) == child, group == new_session);
    ::kill(child, SIGKILL);
    EXPECT_EQ(shell_status(wait_for_process(child)), 128 + SIGKILL);
  }
}

TEST(Process, ThatCannotStartIsNamedWithTheCause) {
  EXPECT_THAT([] { start_process({.words = {"/no/such"}}); },
              testing::ThrowsMessage<Error>(HasSubstr("cannot run /no/such: No such file")));
}

TEST(Process, ThatIsForkedNeverReturnsToItsCaller) {
  EXPECT_EQ(wait_for_process(fork_process("for a test", [] {})), 0);
  EXPECT_EQ(shell_status(wait_for_process(fork_process("for a test", [] { throw Error("no"); }))),
            1);
}

}  // namespace
}  // namespace gridtune
