#include "client/cli/commands/daemon_start.hpp"

#include <poll.h>

#include <thread>
#include <vector>

#include "client/cli/commands/paths.hpp"
#include "client/cli/fleet/slurm.hpp"
#include "client/model/error.hpp"
#include "client/system/process/process.hpp"

namespace gridtune::cli {
namespace {

using namespace std::chrono_literals;

constexpr int ready_fd = 3;
/// Start-up may have to migrate a large database.
constexpr std::chrono::milliseconds start_limit = 60s;
/// How long another daemon may hold the lock without listening, as it starts or stops.
constexpr auto busy_limit = 10s;
constexpr auto busy_pause = 20ms;

/// The daemon serves later callers too, so this caller's view of the GPUs must not become its own,
/// unless that is a Slurm job's.
std::vector<std::string> daemon_environment(const Locations& locations) {
  std::vector<std::string> changes;
  if (const char* home = std::getenv("GRIDTUNE_HOME"); home != nullptr && *home != '\0') {
    changes.push_back("GRIDTUNE_HOME=" + locations.folder);
  }
  if (slurm_job().empty()) {
    changes.insert(changes.end(), {"CUDA_VISIBLE_DEVICES", "CUDA_DEVICE_ORDER"});
  }
  return environment_with(changes);
}

/// The daemon outlives this command, so it keeps nothing of it: no terminal, folder or signal
/// state, and no pipe whose reader would wait for it.
pid_t spawn(const Locations& locations, FileDescriptor ready_pipe) {
  std::vector<std::string> words{program_folder() / "gridtuned", "--on-demand", "--ready-fd",
                                 std::to_string(ready_fd)};
  if (const pid_t step = slurm_step_process(); step != 0) {
    words.insert(words.end(), {"--ends-with", std::to_string(step)});
  }
  sigset_t none;
  ::sigemptyset(&none);
  return start_process({.words = words,
                        .environment = daemon_environment(locations),
                        .folder = "/",
                        .redirections = {{ready_fd, ready_pipe.get()},
                                         {STDIN_FILENO, "/dev/null", O_RDWR},
                                         {STDOUT_FILENO, "/dev/null", O_RDWR},
                                         {STDERR_FILENO, "/dev/null", O_RDWR}},
                        .closes_descriptors = true,
                        .group = ProcessGroup::new_session,
                        .resets_signals = true,
                        .signal_mask = none},
                       "start");
}

/// The line that the daemon writes once it has started or failed; empty if it ends without one.
std::string first_line(const FileDescriptor& pipe, const Locations& locations) {
  std::string line;
  pollfd readable{pipe.get(), POLLIN, 0};
  for (char byte = 0;; line += byte) {
    if (::poll(&readable, 1, static_cast<int>(start_limit.count())) == 0) {
      throw Error("the daemon is taking too long to start; see {}", locations.log());
    }
    if (::read(pipe.get(), &byte, 1) != 1 || byte == '\n') {
      return line;
    }
  }
}

/// Returns false if another daemon holds the lock.
bool start(const Locations& locations) {
  ConnectedEnds pipe = make_pipe("to start the daemon");
  const pid_t pid = spawn(locations, std::move(pipe.child));
  const std::string word = first_line(pipe.parent, locations);
  if (word == "ready") {
    return true;
  }
  wait_for_process(pid);
  if (word == "busy") {
    return false;
  }
  if (word.empty()) {
    throw Error("the daemon ended as it started; run {} to see why",
                (program_folder() / "gridtuned").string());
  }
  throw Error("the daemon cannot start: {}", word);
}

}  // namespace

Connection connect_or_start(const Locations& locations) {
  const auto deadline = std::chrono::steady_clock::now() + busy_limit;
  while (true) {
    if (auto connection = Connection::open(locations.socket)) {
      return std::move(*connection);
    }
    if (std::chrono::steady_clock::now() > deadline) {
      throw Error(
          "a daemon holds {} but does not listen on {}; end that gridtuned or, if it runs on "
          "another "
          "node, give each node its own GRIDTUNE_HOME",
          locations.lock(), locations.socket);
    }
    if (!start(locations)) {
      std::this_thread::sleep_for(busy_pause);
    }
  }
}

}  // namespace gridtune::cli
