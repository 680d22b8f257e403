#include "client/cli/commands/daemon_start.hpp"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <thread>
#include <vector>

#include "client/cli/commands/paths.hpp"
#include "client/cli/fleet/slurm.hpp"
#include "client/model/error.hpp"

namespace gridtune::cli {
namespace {

using namespace std::chrono_literals;

constexpr int ready_fd = 3;
/// Start-up may have to migrate a large database.
constexpr std::chrono::milliseconds start_limit = 60s;
/// How long another daemon may hold the lock without listening, as it starts or stops.
constexpr auto busy_limit = 10s;
constexpr auto busy_pause = 20ms;

/// The daemon outlives this command, so it keeps nothing of it: no terminal, folder or signal
/// state, and no pipe whose reader would wait for it.
class Detachment {
 public:
  explicit Detachment(int ready_pipe) {
    ::posix_spawn_file_actions_init(&actions_);
    ::posix_spawn_file_actions_adddup2(&actions_, ready_pipe, ready_fd);
    for (const int fd : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
      ::posix_spawn_file_actions_addopen(&actions_, fd, "/dev/null", O_RDWR, 0);
    }
    ::posix_spawn_file_actions_addclosefrom_np(&actions_, ready_fd + 1);
    ::posix_spawn_file_actions_addchdir_np(&actions_, "/");

    ::posix_spawnattr_init(&attributes_);
    sigset_t signals;
    ::sigemptyset(&signals);
    ::posix_spawnattr_setsigmask(&attributes_, &signals);
    ::sigfillset(&signals);
    ::posix_spawnattr_setsigdefault(&attributes_, &signals);
    ::posix_spawnattr_setflags(&attributes_,
                               POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
  }
  Detachment(const Detachment&) = delete;
  Detachment& operator=(const Detachment&) = delete;
  ~Detachment() {
    ::posix_spawnattr_destroy(&attributes_);
    ::posix_spawn_file_actions_destroy(&actions_);
  }

  [[nodiscard]] const posix_spawn_file_actions_t* actions() const { return &actions_; }
  [[nodiscard]] const posix_spawnattr_t* attributes() const { return &attributes_; }

 private:
  posix_spawn_file_actions_t actions_{};
  posix_spawnattr_t attributes_{};
};

/// The daemon serves later callers too, so this caller's view of the GPUs must not become its own,
/// unless that is a Slurm job's.
std::vector<std::string> daemon_environment(const Locations& locations) {
  std::vector<std::string> variables;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view variable = *entry;
    if (variable.starts_with("GRIDTUNE_HOME=") && variable != "GRIDTUNE_HOME=") {
      variables.push_back("GRIDTUNE_HOME=" + locations.folder);
    } else if (!slurm_job().empty() || (!variable.starts_with("CUDA_VISIBLE_DEVICES=") &&
                                        !variable.starts_with("CUDA_DEVICE_ORDER="))) {
      variables.emplace_back(variable);
    }
  }
  return variables;
}

std::vector<char*> pointers_to(std::vector<std::string>& strings) {
  std::vector<char*> pointers(strings.size() + 1);
  for (std::size_t i = 0; i < strings.size(); ++i) {
    pointers[i] = strings[i].data();
  }
  return pointers;
}

pid_t spawn(const Locations& locations, const FileDescriptor& ready_pipe) {
  std::vector<std::string> arguments{program_folder() / "gridtuned", "--on-demand", "--ready-fd",
                                     std::to_string(ready_fd)};
  if (const pid_t step = slurm_step_process(); step != 0) {
    arguments.insert(arguments.end(), {"--ends-with", std::to_string(step)});
  }
  std::vector<std::string> environment = daemon_environment(locations);
  const Detachment detachment{ready_pipe.get()};
  pid_t pid = 0;
  if (const int error =
          ::posix_spawn(&pid, arguments[0].c_str(), detachment.actions(), detachment.attributes(),
                        pointers_to(arguments).data(), pointers_to(environment).data())) {
    throw Error("cannot start {}: {}", arguments[0], std::strerror(error));
  }
  return pid;
}

/// Empty if the daemon ends without a word.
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
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) {
    throw Error("cannot make a pipe to start the daemon: {}", std::strerror(errno));
  }
  const FileDescriptor reader{ends[0]};
  const pid_t pid = spawn(locations, FileDescriptor{ends[1]});
  const std::string word = first_line(reader, locations);
  if (word == "ready") {
    return true;
  }
  ::waitpid(pid, nullptr, 0);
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
