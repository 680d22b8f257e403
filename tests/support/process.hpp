// Real processes for tests.
#pragma once

#include <sys/types.h>

#include <filesystem>
#include <functional>
#include <optional>
#include <ostream>
#include <string>
#include <vector>

#include "client/system/file_descriptor.hpp"

namespace gridtune::test {

using Words = std::vector<std::string>;

/// A file of the build folder, such as "bin/gridtune". It is found from the running test, so a
/// copied build folder works.
std::filesystem::path built(const std::string& relative);

/// Returns as soon as `condition` holds, or false after far longer than any test needs.
[[nodiscard]] bool eventually(const std::function<bool()>& condition);

/// A zombie counts as gone: in a container, nobody may reap an orphan.
bool is_alive(pid_t pid);

std::string read_file(const std::filesystem::path& path);

struct Finished {
  int status = 0;  ///< the exit status, or 128 plus the signal
  std::string out;
  std::string err;
};

std::ostream& operator<<(std::ostream& stream, const Finished& finished);

/// A child whose output is captured. It is killed if it is not waited for.
class Process {
 public:
  /// `command` begins with a path; `environment` is all of it, as NAME=VALUE.
  Process(Words command, Words environment, const std::filesystem::path& folder);
  Process(Process&& other) noexcept;
  Process& operator=(Process&&) = delete;
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process();

  [[nodiscard]] pid_t pid() const { return pid_; }
  void signal(int number) const;
  Finished wait();

 private:
  FileDescriptor out_;
  FileDescriptor err_;
  pid_t pid_ = 0;
};

}  // namespace gridtune::test
