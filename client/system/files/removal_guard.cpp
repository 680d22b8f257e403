#include "client/system/files/removal_guard.hpp"

#include <sys/socket.h>

#include <filesystem>

#include "client/system/process/process.hpp"

namespace gridtune {

RemovalGuard::RemovalGuard(const std::vector<std::string>& paths) {
  constexpr const char* purpose = "to remove temporary files";
  ConnectedEnds ends = make_socket_pair(purpose);
  socket_ = std::move(ends.parent);
  // The child keeps all signals blocked: Slurm and systemd send theirs to each process of a job.
  const BlockedSignals blocked;
  child_ = fork_process(purpose, [&] {
    ::setsid();
    ::dup2(ends.child.get(), STDIN_FILENO);
    ::closefrom(STDOUT_FILENO);
    // A byte dismisses the child. End-of-file means that the guard, or its process, is gone.
    if (char byte = 0; TEMP_FAILURE_RETRY(::read(STDIN_FILENO, &byte, 1)) != 1) {
      remove_paths(paths);
    }
  });
}

RemovalGuard::~RemovalGuard() {
  ::shutdown(socket_.get(), SHUT_WR);
  wait_for_process(child_);
}

void RemovalGuard::dismiss() const { ::send(socket_.get(), "", 1, MSG_NOSIGNAL); }

void remove_paths(const std::vector<std::string>& paths) {
  for (const std::string& path : paths) {
    std::error_code left;
    std::filesystem::remove_all(path, left);
  }
}

}  // namespace gridtune
