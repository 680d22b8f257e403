#include "client/cli/commands/recorded_program.hpp"

#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "client/cli/commands/paths.hpp"
#include "client/formats/capture/survey_log.hpp"
#include "client/model/error.hpp"
#include "client/system/process/process.hpp"

namespace gridtune::cli {
namespace {

constexpr const char* injection_variable = "CUDA_INJECTION64_PATH";

std::vector<std::string> recording_environment(const std::string& folder, bool captures) {
  if (const char* other = std::getenv(injection_variable); other != nullptr && *other != '\0') {
    throw Error("{} names another tool already, and a program takes only one", injection_variable);
  }
  if (::access(recorder_library().c_str(), R_OK) != 0) {
    throw Error(
        "there is no {}: gridtune was built without the GPU parts; build it again with the CUDA "
        "toolkit installed",
        recorder_library().string());
  }
  std::vector<std::string> changes{
      fmt::format("{}={}", injection_variable, recorder_library().string()),
      fmt::format("{}={}", survey_folder_variable, folder)};
  if (const char* others = std::getenv("PYTHONPATH"); captures) {
    const bool has_others = others != nullptr && *others != '\0';
    changes.push_back(fmt::format("PYTHONPATH={}{}{}",
                                  recorder_library().replace_filename("python").string(),
                                  has_others ? ":" : "", has_others ? others : ""));
  }
  return environment_with(changes);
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
    return shell_status(status);
  }

 private:
  sigset_t held_{};
  sigset_t before_{};
};

}  // namespace

int run_recorded(const std::vector<std::string>& words, const std::string& folder,
                 bool quiet_stdout) {
  ProcessSpec program{.words = words,
                      .environment = recording_environment(folder, read_settings(folder).captures)};
  if (quiet_stdout) {
    program.redirections = {{STDOUT_FILENO, STDERR_FILENO}};
  }
  const HeldSignals signals;
  program.signal_mask = signals.before();
  return signals.wait_for(start_process(std::move(program)));
}

}  // namespace gridtune::cli
