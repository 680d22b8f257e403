#include "daemon/server/child_process.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <climits>
#include <csignal>
#include <cstring>
#include <fstream>
#include <memory>

#include "client/model/text.hpp"
#include "daemon/host/host.hpp"

namespace gridtune {
namespace {

using Clock = std::chrono::steady_clock;
using std::chrono::milliseconds;

/// Time to finish a batch or to exit. Killing a process in mid-kernel is unsafe under MPS.
constexpr milliseconds grace{1000};

/// A batch of a few thousand launches with a hundred samples each is far below this.
constexpr std::size_t max_reply_bytes = 32 << 20;

std::vector<std::string> environment_for(const std::string& gpu) {
  const std::string visible = "CUDA_VISIBLE_DEVICES=";
  std::vector<std::string> variables;
  for (char** variable = environ; *variable != nullptr; ++variable) {
    if (gpu.empty() || !std::string_view{*variable}.starts_with(visible)) {
      variables.emplace_back(*variable);
    }
  }
  if (!gpu.empty()) {
    variables.push_back(visible + gpu);
  }
  return variables;
}

pid_t spawn(const ChildCommand& command, int socket) {
  posix_spawn_file_actions_t files;
  ::posix_spawn_file_actions_init(&files);
  const std::unique_ptr<posix_spawn_file_actions_t, int (*)(posix_spawn_file_actions_t*)>
      free_files{&files, ::posix_spawn_file_actions_destroy};
  ::posix_spawn_file_actions_adddup2(&files, socket, worker_socket_fd);
  // Asio and spdlog open theirs without O_CLOEXEC.
  ::posix_spawn_file_actions_addclosefrom_np(&files, worker_socket_fd + 1);
  ::posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  ::posix_spawn_file_actions_addopen(&files, STDOUT_FILENO, command.log.c_str(),
                                     O_WRONLY | O_APPEND | O_CREAT, 0600);
  ::posix_spawn_file_actions_adddup2(&files, STDOUT_FILENO, STDERR_FILENO);

  posix_spawnattr_t attributes;
  ::posix_spawnattr_init(&attributes);
  const std::unique_ptr<posix_spawnattr_t, int (*)(posix_spawnattr_t*)> free_attributes{
      &attributes, ::posix_spawnattr_destroy};
  sigset_t all;
  ::sigfillset(&all);
  ::posix_spawnattr_setsigdefault(&attributes, &all);
  // In the daemon's process group, it would die of the daemon's Ctrl-C and a kernel be blamed.
  ::posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETPGROUP);

  std::vector<std::string> variables = environment_for(command.gpu);
  std::vector<char*> environment(variables.size() + 1);
  std::ranges::transform(variables, environment.begin(), [](auto& text) { return text.data(); });
  std::string program = command.program;
  const std::array<char*, 2> arguments{program.data(), nullptr};
  pid_t pid = 0;
  if (const int code = ::posix_spawn(&pid, program.c_str(), &files, &attributes, arguments.data(),
                                     environment.data())) {
    throw WorkerUnavailable("cannot start the worker {}: {}", program, std::strerror(code));
  }
  return pid;
}

/// When memory runs out, Linux then kills the worker, and not the daemon or an application.
void offer_to_oom_killer(pid_t pid) {
  std::ofstream{fmt::format("/proc/{}/oom_score_adj", pid)} << 1000;
}

int poll_timeout(Clock::time_point deadline) {
  const milliseconds left = std::chrono::ceil<milliseconds>(deadline - Clock::now());
  return static_cast<int>(std::clamp<std::int64_t>(left.count(), 0, INT_MAX));
}

}  // namespace

void ChildList::add(pid_t pid) {
  const std::lock_guard lock{mutex_};
  pids_.insert(pid);
}

void ChildList::remove(pid_t pid) {
  const std::lock_guard lock{mutex_};
  pids_.erase(pid);
}

std::vector<std::int64_t> ChildList::pids() const {
  const std::lock_guard lock{mutex_};
  return {pids_.begin(), pids_.end()};
}

ChildProcess::ChildProcess(const ChildCommand& command, ChildList& list) : list_(list) {
  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    throw WorkerUnavailable("cannot make a socket for a worker: {}", std::strerror(errno));
  }
  socket_ = FileDescriptor{ends[0]};
  const FileDescriptor theirs{ends[1]};
  pid_ = spawn(command, theirs.get());
  offer_to_oom_killer(pid_);
  list_.add(pid_);
}

ChildProcess::~ChildProcess() {
  if (pid_ != 0) {
    // Its end of the socket closes when it exits.
    ::shutdown(socket_.get(), SHUT_WR);
    pollfd closed{socket_.get(), POLLRDHUP, 0};
    TEMP_FAILURE_RETRY(::poll(&closed, 1, static_cast<int>(grace.count())));
    kill();
  }
}

std::string ChildProcess::exchange(std::string line, milliseconds time_limit,
                                   const Cancellation& cancellation) {
  line += '\n';
  std::string_view unsent = line;
  std::string reply;
  Clock::time_point deadline = Clock::now() + time_limit;
  bool cancelled = false;
  while (true) {
    send_some(unsent);
    const auto wanted = static_cast<short>(unsent.empty() ? POLLIN : POLLIN | POLLOUT);
    std::array<pollfd, 2> events{
        {{socket_.get(), wanted, 0}, {cancelled ? -1 : cancellation.descriptor(), POLLIN, 0}}};
    ::poll(events.data(), events.size(), poll_timeout(deadline));
    if (events[1].revents != 0) {
      cancelled = true;
      deadline = std::min(deadline, Clock::now() + grace);
    }
    if ((events[0].revents & ~POLLOUT) != 0 && receive_some(reply)) {
      return reply;
    }
    if (Clock::now() >= deadline) {
      kill();
      cancellation.throw_if_requested();
      throw BenchFault(Outcome::hung, fmt::format("the worker gave no answer within {}, and was "
                                                  "killed (the launch_timeout setting allows more)",
                                                  duration_text(time_limit)));
    }
  }
}

void ChildProcess::send_some(std::string_view& unsent) const {
  if (!unsent.empty()) {
    // If this fails because the worker is dead, reading finds that out.
    const ssize_t sent =
        ::send(socket_.get(), unsent.data(), unsent.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
    unsent.remove_prefix(static_cast<std::size_t>(std::max<ssize_t>(sent, 0)));
  }
}

bool ChildProcess::receive_some(std::string& reply) {
  std::array<char, 1 << 16> chunk;
  const ssize_t got = ::recv(socket_.get(), chunk.data(), chunk.size(), MSG_DONTWAIT);
  if (got < 0 && (errno == EAGAIN || errno == EINTR)) {
    return false;
  }
  if (got <= 0) {
    throw BenchFault(Outcome::crashed, "the worker " + kill());
  }
  const std::string_view fresh{chunk.data(), static_cast<std::size_t>(got)};
  reply += fresh;
  if (reply.size() > max_reply_bytes) {
    kill();
    throw BenchFault(Outcome::crashed, fmt::format("the worker's reply passed the limit of {} MiB",
                                                   max_reply_bytes >> 20));
  }
  return fresh.find('\n') != std::string_view::npos;
}

bool ChildProcess::ready() const {
  pollfd event{socket_.get(), POLLIN, 0};
  return pid_ != 0 && ::poll(&event, 1, 0) <= 0;
}

std::string ChildProcess::kill() {
  if (pid_ == 0) {
    return "has ended";
  }
  // A process that is already exiting keeps its own status.
  const pid_t pid = std::exchange(pid_, 0);
  ::kill(pid, SIGKILL);
  int status = 0;
  TEMP_FAILURE_RETRY(::waitpid(pid, &status, 0));
  list_.remove(pid);
  if (!WIFSIGNALED(status)) {
    return fmt::format("exited with status {}", WEXITSTATUS(status));
  }
  const char* name = ::sigabbrev_np(WTERMSIG(status));
  return name != nullptr ? fmt::format("was killed by SIG{}", name)
                         : fmt::format("was killed by signal {}", WTERMSIG(status));
}

}  // namespace gridtune
