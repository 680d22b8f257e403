#include "client/system/process/process.hpp"

#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "client/model/error.hpp"

namespace gridtune {
namespace {

sigset_t all_signals() {
  sigset_t all;
  ::sigfillset(&all);
  return all;
}

std::vector<char*> pointers_to(std::vector<std::string>& texts) {
  std::vector<char*> pointers(texts.size() + 1);
  std::ranges::transform(texts, pointers.begin(), [](std::string& text) { return text.data(); });
  return pointers;
}

void add_file_actions(posix_spawn_file_actions_t& actions, const ProcessSpec& spec) {
  if (!spec.folder.empty()) {
    ::posix_spawn_file_actions_addchdir_np(&actions, spec.folder.c_str());
  }
  int highest = STDERR_FILENO;
  for (const auto& [descriptor, source, flags] : spec.redirections) {
    if (const auto* path = std::get_if<std::string>(&source)) {
      ::posix_spawn_file_actions_addopen(&actions, descriptor, path->c_str(), flags, 0600);
    } else {
      ::posix_spawn_file_actions_adddup2(&actions, std::get<int>(source), descriptor);
    }
    highest = std::max(highest, descriptor);
  }
  if (spec.closes_descriptors) {
    ::posix_spawn_file_actions_addclosefrom_np(&actions, highest + 1);
  }
}

void set_attributes(posix_spawnattr_t& attributes, const ProcessSpec& spec) {
  const sigset_t all = all_signals();
  ::posix_spawnattr_setsigdefault(&attributes, &all);
  if (spec.signal_mask) {
    ::posix_spawnattr_setsigmask(&attributes, &*spec.signal_mask);
  }
  const int flags = (spec.resets_signals ? POSIX_SPAWN_SETSIGDEF : 0) |
                    (spec.signal_mask ? POSIX_SPAWN_SETSIGMASK : 0) |
                    (spec.group == ProcessGroup::new_group ? POSIX_SPAWN_SETPGROUP : 0) |
                    (spec.group == ProcessGroup::new_session ? POSIX_SPAWN_SETSID : 0);
  ::posix_spawnattr_setflags(&attributes, static_cast<short>(flags));
}

}  // namespace

std::vector<std::string> environment_with(const std::vector<std::string>& changes) {
  const auto name_of = [](std::string_view text) { return text.substr(0, text.find('=')); };
  std::vector<std::string> variables;
  for (char** variable = environ; *variable != nullptr; ++variable) {
    if (std::ranges::count(changes, name_of(*variable), name_of) == 0) {
      variables.emplace_back(*variable);
    }
  }
  std::ranges::copy_if(changes, std::back_inserter(variables),
                       [&](const std::string& change) { return name_of(change) != change; });
  return variables;
}

pid_t start_process(ProcessSpec spec, const char* verb) {
  const std::vector<char*> words = pointers_to(spec.words);
  const std::vector<char*> environment = pointers_to(spec.environment);
  posix_spawn_file_actions_t actions;
  posix_spawnattr_t attributes;
  ::posix_spawn_file_actions_init(&actions);
  ::posix_spawnattr_init(&attributes);
  add_file_actions(actions, spec);
  set_attributes(attributes, spec);
  pid_t child = 0;
  const int error =
      ::posix_spawnp(&child, words[0], &actions, &attributes, words.data(), environment.data());
  ::posix_spawnattr_destroy(&attributes);
  ::posix_spawn_file_actions_destroy(&actions);
  if (error != 0) {
    throw Error("cannot {} {}: {}", verb, spec.words[0], std::strerror(error));
  }
  return child;
}

pid_t fork_process(const char* purpose, const std::function<void()>& body) {
  const pid_t child = ::fork();
  if (child < 0) {
    throw Error("cannot start a process {}: {}", purpose, std::strerror(errno));
  }
  if (child > 0) {
    return child;
  }
  try {
    body();
  } catch (...) {
    ::_exit(EXIT_FAILURE);
  }
  ::_exit(EXIT_SUCCESS);
}

ConnectedEnds make_pipe(const char* purpose) {
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) {
    throw Error("cannot make a pipe {}: {}", purpose, std::strerror(errno));
  }
  return {FileDescriptor{ends[0]}, FileDescriptor{ends[1]}};
}

ConnectedEnds make_socket_pair(const char* purpose) {
  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    throw Error("cannot make a socket {}: {}", purpose, std::strerror(errno));
  }
  return {FileDescriptor{ends[0]}, FileDescriptor{ends[1]}};
}

int wait_for_process(pid_t child) {
  int status = 0;
  return TEMP_FAILURE_RETRY(::waitpid(child, &status, 0)) < 0 ? -1 : status;
}

int shell_status(int wait_status) {
  return WIFSIGNALED(wait_status) ? 128 + WTERMSIG(wait_status) : WEXITSTATUS(wait_status);
}

BlockedSignals::BlockedSignals() {
  const sigset_t all = all_signals();
  ::pthread_sigmask(SIG_SETMASK, &all, &before_);
}

BlockedSignals::~BlockedSignals() { ::pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

}  // namespace gridtune
