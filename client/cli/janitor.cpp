#include "janitor.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <cstring>
#include <filesystem>

#include "error.hpp"

namespace gridtune::cli {

/// A child waits for the end of a pipe that this process holds open.
void remove_at_any_exit(const std::string& folder) {
  std::array<int, 2> ends{};
  const pid_t child = ::pipe2(ends.data(), O_CLOEXEC) == 0 ? ::fork() : -1;
  if (child < 0) {
    throw Error("cannot start a process: {}", std::strerror(errno));
  }
  if (child > 0) {
    ::close(ends[0]);
    return;
  }
  ::setsid();
  ::dup2(ends[0], STDIN_FILENO);
  ::closefrom(STDOUT_FILENO);
  for (char byte = 0; ::read(STDIN_FILENO, &byte, 1) < 0 && errno == EINTR;) {
  }
  std::error_code left;
  std::filesystem::remove_all(folder, left);
  ::_exit(0);
}

}  // namespace gridtune::cli
