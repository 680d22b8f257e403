#include "client/cli/commands/recorded_program.hpp"

#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstring>

#include "client/cli/commands/paths.hpp"
#include "client/formats/capture/survey_log.hpp"
#include "client/model/error.hpp"

namespace gridtune::cli {
namespace {

constexpr const char* injection_variable = "CUDA_INJECTION64_PATH";

std::vector<std::string> environment_with(const std::string& folder) {
  if (const char* other = std::getenv(injection_variable); other != nullptr && *other != '\0') {
    throw Error("{} names another tool already, and a program takes only one", injection_variable);
  }
  if (::access(recorder_library().c_str(), R_OK) != 0) {
    throw Error(
        "there is no {}: gridtune was built without the GPU parts; build it again with the CUDA "
        "toolkit installed",
        recorder_library().string());
  }
  std::vector<std::string> variables{
      fmt::format("{}={}", injection_variable, recorder_library().string()),
      fmt::format("{}={}", survey_folder_variable, folder)};
  for (char** variable = environ; *variable != nullptr; ++variable) {
    const std::string_view name{*variable, std::strcspn(*variable, "=")};
    if (name != injection_variable && name != survey_folder_variable) {
      variables.emplace_back(*variable);
    }
  }
  return variables;
}

std::vector<char*> argv_of(std::vector<std::string>& texts) {
  std::vector<char*> pointers(texts.size() + 1);
  std::ranges::transform(texts, pointers.begin(), [](std::string& text) { return text.data(); });
  return pointers;
}

/// While it lasts, these signals wait to be taken, so that the survey outlives a Ctrl-C.
class HeldSignals {
 public:
  HeldSignals() {
    ::sigemptyset(&held_);
    for (const int signal : {SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2}) {
      ::sigaddset(&held_, signal);
    }
    std::signal(SIGCHLD, SIG_DFL);
    ::sigprocmask(SIG_BLOCK, &held_, &before_);
  }
  HeldSignals(const HeldSignals&) = delete;
  HeldSignals& operator=(const HeldSignals&) = delete;
  ~HeldSignals() {
    for (const timespec at_once{}; ::sigtimedwait(&held_, nullptr, &at_once) > 0;) {
    }
    ::sigprocmask(SIG_SETMASK, &before_, nullptr);
  }

  [[nodiscard]] const sigset_t& before() const { return before_; }

  int wait_for(pid_t child) const {
    int status = 0;
    while (::waitpid(child, &status, WNOHANG) == 0) {
      // The terminal's signals reach the program by themselves.
      if (siginfo_t info{}; ::sigwaitinfo(&held_, &info) > 0 && info.si_signo != SIGCHLD &&
                            info.si_code != SI_KERNEL) {
        ::kill(child, info.si_signo);
      }
    }
    constexpr int by_signal = 128;
    return WIFSIGNALED(status) ? by_signal + WTERMSIG(status) : WEXITSTATUS(status);
  }

 private:
  sigset_t held_{};
  sigset_t before_{};
};

}  // namespace

int run_recorded(const std::vector<std::string>& words, const std::string& folder,
                 bool quiet_stdout) {
  std::vector<std::string> arguments = words;
  std::vector<std::string> variables = environment_with(folder);
  const HeldSignals signals;
  posix_spawn_file_actions_t files;
  posix_spawnattr_t attributes;
  ::posix_spawn_file_actions_init(&files);
  ::posix_spawnattr_init(&attributes);
  if (quiet_stdout) {
    ::posix_spawn_file_actions_adddup2(&files, STDERR_FILENO, STDOUT_FILENO);
  }
  ::posix_spawnattr_setsigmask(&attributes, &signals.before());
  ::posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
  pid_t child = 0;
  const int error = ::posix_spawnp(&child, words.front().c_str(), &files, &attributes,
                                   argv_of(arguments).data(), argv_of(variables).data());
  ::posix_spawnattr_destroy(&attributes);
  ::posix_spawn_file_actions_destroy(&files);
  if (error != 0) {
    throw Error("cannot run {}: {}", words.front(), std::strerror(error));
  }
  return signals.wait_for(child);
}

}  // namespace gridtune::cli
