#include "client/cli/commands/signal_relay.hpp"

#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <fstream>
#include <iterator>

namespace gridtune::cli {
namespace {

/// A sender may go through the members of a group one by one, as systemd and Slurm do.
constexpr timespec longest_delivery{.tv_nsec = 50'000'000};

/// `pkill gridtune` and `pkill -f gridtune` are no signals to the group, and must not find this.
void drop_gridtunes_name() {
  ::prctl(PR_SET_NAME, "signal-witness");
  std::ifstream words{"/proc/self/cmdline"};
  std::memset(program_invocation_name, 0, std::distance(std::istreambuf_iterator<char>{words}, {}));
}

void bear_witness(int socket) {
  drop_gridtunes_name();
  for (int signal = 0; ::read(socket, &signal, sizeof signal) == sizeof signal;) {
    sigset_t asked{};
    ::sigemptyset(&asked);
    ::sigaddset(&asked, signal);
    const bool has_got_it = ::sigtimedwait(&asked, nullptr, &longest_delivery) == signal;
    ::send(socket, &has_got_it, sizeof has_got_it, MSG_NOSIGNAL);
  }
}

}  // namespace

SignalRelay::SignalRelay() {
  ::sigfillset(&held_);
  // Job control is to stop this process too, and a fault is its own.
  for (const int signal : {SIGTSTP, SIGTTIN, SIGTTOU, SIGCONT, SIGSEGV, SIGBUS, SIGFPE, SIGILL}) {
    ::sigdelset(&held_, signal);
  }
  std::signal(SIGCHLD, SIG_DFL);
  constexpr const char* purpose = "to pass signals on";
  ConnectedEnds ends = make_socket_pair(purpose);
  ::sigprocmask(SIG_BLOCK, &held_, &before_);
  witness_ = fork_process(purpose, [&ends] {
    ends.parent = FileDescriptor{};
    bear_witness(ends.child.get());
  });
  to_witness_ = std::move(ends.parent);
}

SignalRelay::~SignalRelay() {
  to_witness_ = FileDescriptor{};
  wait_for_process(witness_);
  for (const timespec at_once{}; ::sigtimedwait(&held_, nullptr, &at_once) > 0;) {
  }
  ::sigprocmask(SIG_SETMASK, &before_, nullptr);
}

bool SignalRelay::has_reached_group(int signal) const {
  bool has_got_it = false;
  return ::send(to_witness_.get(), &signal, sizeof signal, MSG_NOSIGNAL) > 0 &&
         ::read(to_witness_.get(), &has_got_it, sizeof has_got_it) > 0 && has_got_it;
}

int SignalRelay::wait_for(pid_t child) const {
  int status = 0;
  while (::waitpid(child, &status, WNOHANG) == 0) {
    if (const int signal = ::sigwaitinfo(&held_, nullptr);
        signal > 0 && signal != SIGCHLD &&
        (!has_reached_group(signal) || ::getpgid(child) != ::getpgrp())) {
      ::kill(child, signal);
    }
  }
  return shell_status(status);
}

}  // namespace gridtune::cli
