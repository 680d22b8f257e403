#include "daemon/server/child_process.hpp"

#include <sys/socket.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <climits>
#include <csignal>
#include <fstream>

#include "client/model/text.hpp"
#include "client/system/process/process.hpp"
#include "daemon/host/host.hpp"

namespace gridtune {
namespace {

using Clock = std::chrono::steady_clock;
using std::chrono::milliseconds;

/// A worker gets this long to finish a batch or exit: killing it in mid-kernel is unsafe under MPS.
constexpr milliseconds grace{1000};

/// A batch of a few thousand launches with a hundred samples each is far below this.
constexpr std::size_t max_reply_bytes = 32 << 20;

pid_t start_worker_process(const ChildCommand& command, int socket) {
  std::vector<std::string> changes;
  if (!command.gpu.empty()) {
    changes.push_back("CUDA_VISIBLE_DEVICES=" + command.gpu);
  }
  return start_process(
      {.words = {command.program},
       .environment = environment_with(changes),
       .redirections = {{worker_socket_fd, socket},
                        {STDIN_FILENO, "/dev/null"},
                        {STDOUT_FILENO, command.log, O_WRONLY | O_APPEND | O_CREAT},
                        {STDERR_FILENO, STDOUT_FILENO}},
       .closes_descriptors = true,  // Asio and spdlog open theirs without O_CLOEXEC.
       // In the daemon's group, a worker would die of its Ctrl-C, and a kernel would be blamed.
       .group = ProcessGroup::new_group,
       .resets_signals = true},
      "start the worker");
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

ChildProcess::ChildProcess(const ChildCommand& command, ChildList& list) : list_(list) {
  try {
    ConnectedEnds ends = make_socket_pair("for a worker");
    pid_ = start_worker_process(command, ends.child.get());
    socket_ = std::move(ends.parent);
  } catch (const Error& error) {
    throw WorkerUnavailable("{}", error.what());
  }
  offer_to_oom_killer(pid_);
  list_.add(pid_);
}

ChildProcess::~ChildProcess() {
  if (pid_ != 0) {
    // The worker's end of the socket closes when it exits.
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
  const int status = wait_for_process(pid);
  list_.remove(pid);
  if (!WIFSIGNALED(status)) {
    return fmt::format("exited with status {}", WEXITSTATUS(status));
  }
  const char* name = ::sigabbrev_np(WTERMSIG(status));
  return name != nullptr ? fmt::format("was killed by SIG{}", name)
                         : fmt::format("was killed by signal {}", WTERMSIG(status));
}

}  // namespace gridtune
