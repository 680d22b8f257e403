#include "tests/daemon/worker/worker_process.hpp"

#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <csignal>

#include "client/protocol/json_fields.hpp"
#include "tests/support/process.hpp"

namespace gridtune::test {

WorkerProcess::WorkerProcess(std::vector<std::string> variables) {
  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    throw Error("cannot make a socket pair");
  }
  socket_ = FileDescriptor{ends[0]};
  const FileDescriptor theirs{ends[1]};
  channel_ = worker::Channel::adopt(socket_.get());

  std::vector<char*> environment;
  environment.reserve(variables.size());
  for (std::string& variable : variables) {
    environment.push_back(variable.data());
  }
  for (char** variable = environ; *variable != nullptr; ++variable) {
    const std::string_view inherited{*variable};
    const std::string_view name = inherited.substr(0, inherited.find('=') + 1);
    if (std::ranges::none_of(variables, [name](auto& own) { return own.starts_with(name); })) {
      environment.push_back(*variable);
    }
  }
  environment.push_back(nullptr);

  std::string program = built("bin/gridtune-worker");
  const std::array<char*, 2> arguments{program.data(), nullptr};
  posix_spawn_file_actions_t files;
  ::posix_spawn_file_actions_init(&files);
  ::posix_spawn_file_actions_adddup2(&files, theirs.get(), worker_socket_fd);
  const int error =
      ::posix_spawn(&pid_, program.c_str(), &files, nullptr, arguments.data(), environment.data());
  ::posix_spawn_file_actions_destroy(&files);
  if (error != 0) {
    throw Error("cannot start {}", program);
  }
}

WorkerProcess::~WorkerProcess() {
  if (pid_ != 0) {
    ::kill(pid_, SIGKILL);
    wait();
  }
}

template <class Result>
Result WorkerProcess::ask(const WorkerRequest& request) {
  send(request);
  const Json reply = receive();
  if (reply.contains("error")) {
    const auto error = reply.at("error").get<WorkerError>();
    throw worker::RequestFailure(error.kind, "{}", error.message);
  }
  return reply.at("result").get<Result>();
}

template std::vector<KernelSpec> WorkerProcess::ask(const WorkerRequest&);
template std::vector<Device> WorkerProcess::ask(const WorkerRequest&);
template GpuLoad WorkerProcess::ask(const WorkerRequest&);
template Disturbance WorkerProcess::ask(const WorkerRequest&);
template Probe WorkerProcess::ask(const WorkerRequest&);
template Target WorkerProcess::ask(const WorkerRequest&);
template Prepared WorkerProcess::ask(const WorkerRequest&);
template std::vector<Timing> WorkerProcess::ask(const WorkerRequest&);
template std::vector<Verdict> WorkerProcess::ask(const WorkerRequest&);
template std::vector<Counters> WorkerProcess::ask(const WorkerRequest&);

WorkerError WorkerProcess::refusal(const WorkerRequest& request) {
  return refusal_of_line(dump(request));
}

WorkerError WorkerProcess::refusal_of_line(const std::string& line) {
  const Json reply = channel_->send(line) ? receive() : Json{};
  if (!reply.contains("error")) {
    throw Error("expected an error, and got {}", dump(reply));
  }
  return reply.at("error").get<WorkerError>();
}

void WorkerProcess::send(const WorkerRequest& request) {
  if (!channel_->send(dump(request))) {
    throw Error("the worker has ended with status {}", wait());
  }
}

int WorkerProcess::hang_up() {
  socket_ = FileDescriptor{};
  return wait();
}

int WorkerProcess::wait() {
  int status = 0;
  if (pid_ != 0) {
    ::waitpid(std::exchange(pid_, 0), &status, 0);
  }
  return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

Json WorkerProcess::receive() {
  const auto line = channel_->receive();
  if (!line) {
    throw Error("the worker ended with status {}, and no reply", wait());
  }
  return Json::parse(*line);
}

}  // namespace gridtune::test
