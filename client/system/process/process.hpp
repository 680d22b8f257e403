// Starting child processes, connecting to them, and waiting for them.
#pragma once

#include <fcntl.h>
#include <unistd.h>

#include <csignal>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "client/system/file_descriptor.hpp"

namespace gridtune {

/// This process's environment with `changes`: "NAME=VALUE" sets a variable, and "NAME" unsets it.
std::vector<std::string> environment_with(const std::vector<std::string>& changes);

/// Makes the child's `descriptor` a copy of another descriptor, or opens a path as it.
struct Redirection {
  int descriptor = -1;
  std::variant<int, std::string> source;
  int open_flags = O_RDONLY;  ///< a file that O_CREAT makes has the mode 0600
};

enum class ProcessGroup : std::uint8_t { inherited, new_group, new_session };

/// How to start a program. By default, the child inherits all that it would across `exec`.
struct ProcessSpec {
  std::vector<std::string> words;  ///< a first word with no slash is looked up in PATH
  std::vector<std::string> environment = environment_with({});
  std::string folder;                     ///< the working folder, unless empty
  std::vector<Redirection> redirections;  ///< applied in order, in `folder`
  bool closes_descriptors = false;        ///< those above stderr and every redirected one
  ProcessGroup group = ProcessGroup::inherited;
  bool resets_signals = false;  ///< whether ignored signals get their default action back
  std::optional<sigset_t> signal_mask;
};

/// Throws `Error` as "cannot VERB PROGRAM: CAUSE".
pid_t start_process(ProcessSpec spec, const char* verb = "run");

/// Calls `body` in a forked child, which then exits: with status 1 if `body` threw, or else 0.
/// `purpose` completes an error, here and below, as in "to inspect the plugin".
pid_t fork_process(const char* purpose, const std::function<void()>& body);

/// Both ends are closed on `exec`. A pipe is read from the parent's end.
struct ConnectedEnds {
  FileDescriptor parent;
  FileDescriptor child;
};
ConnectedEnds make_pipe(const char* purpose);
ConnectedEnds make_socket_pair(const char* purpose);

/// Reaps the child. Returns its status as `waitpid` gives it, or -1 if there is no such child.
int wait_for_process(pid_t child);

/// The exit status that a shell would report: 128 plus the signal for a child that one has killed.
int shell_status(int wait_status);

/// Blocks all signals in this thread, and in the children that it forks, while it lives.
class BlockedSignals {
 public:
  BlockedSignals();
  ~BlockedSignals();
  BlockedSignals(const BlockedSignals&) = delete;
  BlockedSignals& operator=(const BlockedSignals&) = delete;

 private:
  sigset_t before_{};
};

}  // namespace gridtune
