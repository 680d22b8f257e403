// Passes a process's signals on to its child, each once.
#pragma once

#include <csignal>

#include "client/system/process/process.hpp"

namespace gridtune::cli {

/// While it lasts, signals wait to be taken, so that this process outlives a Ctrl-C.
class SignalRelay {
 public:
  SignalRelay();
  SignalRelay(const SignalRelay&) = delete;
  SignalRelay& operator=(const SignalRelay&) = delete;
  ~SignalRelay();

  /// The signal mask for the child.
  [[nodiscard]] const sigset_t& before() const { return before_; }
  /// Returns the child's status as a shell reports it.
  int wait_for(pid_t child) const;

 private:
  [[nodiscard]] bool has_reached_group(int signal) const;

  sigset_t held_{};
  sigset_t before_{};
  // Nothing says whether a signal was sent to the whole process group, and so to the child too.
  // This other member of the group tells whether it has got one.
  pid_t witness_ = 0;
  FileDescriptor to_witness_;
};

}  // namespace gridtune::cli
