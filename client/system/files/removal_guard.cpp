#include "client/system/files/removal_guard.hpp"

#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstring>
#include <filesystem>

#include "client/model/error.hpp"

namespace gridtune {
namespace {

/// A byte on `socket` dismisses the child, and the socket's end sets it to work.
[[noreturn]] void remove_at_end_of(int socket, const std::vector<std::string>& paths) {
  ::setsid();
  ::dup2(socket, STDIN_FILENO);
  ::closefrom(STDOUT_FILENO);
  if (char byte = 0; TEMP_FAILURE_RETRY(::read(STDIN_FILENO, &byte, 1)) != 1) {
    remove_paths(paths);
  }
  ::_exit(0);
}

}  // namespace

RemovalGuard::RemovalGuard(const std::vector<std::string>& paths) {
  std::array<int, 2> ends{-1, -1};
  const bool connected = ::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) == 0;
  const FileDescriptor childs_end{ends[0]};
  socket_ = FileDescriptor{ends[1]};
  // The child keeps all signals blocked: Slurm and systemd send theirs to each process of a job.
  sigset_t all;
  sigset_t before;
  ::sigfillset(&all);
  ::pthread_sigmask(SIG_SETMASK, &all, &before);
  child_ = connected ? ::fork() : -1;
  if (child_ == 0) {
    remove_at_end_of(childs_end.get(), paths);
  }
  ::pthread_sigmask(SIG_SETMASK, &before, nullptr);
  if (child_ < 0) {
    throw Error("cannot start a process: {}", std::strerror(errno));
  }
}

RemovalGuard::~RemovalGuard() {
  ::shutdown(socket_.get(), SHUT_WR);
  TEMP_FAILURE_RETRY(::waitpid(child_, nullptr, 0));
}

void RemovalGuard::dismiss() const { ::send(socket_.get(), "", 1, MSG_NOSIGNAL); }

void remove_paths(const std::vector<std::string>& paths) {
  for (const std::string& path : paths) {
    std::error_code left;
    std::filesystem::remove_all(path, left);
  }
}

}  // namespace gridtune
