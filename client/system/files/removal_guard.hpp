#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

#include "client/system/file_descriptor.hpp"

namespace gridtune {

/// Removes files and folders when it is destroyed or when this process ends, even by SIGKILL. It
/// forks a process for that, so it is for the CLI alone.
class RemovalGuard {
 public:
  explicit RemovalGuard(const std::vector<std::string>& paths);
  ~RemovalGuard();

  /// After this call, the guard removes nothing.
  void dismiss() const;

 private:
  pid_t child_ = -1;
  FileDescriptor socket_;
};

/// Removes files, and folders with their contents. What cannot be removed stays.
void remove_paths(const std::vector<std::string>& paths);

}  // namespace gridtune
