#include "tests/daemon/worker/worker_process.hpp"

#include <csignal>

#include "client/protocol/json_fields.hpp"
#include "client/system/process/process.hpp"
#include "tests/support/process.hpp"

namespace gridtune::test {

WorkerProcess::WorkerProcess(const std::vector<std::string>& variables) {
  ConnectedEnds ends = make_socket_pair("for a worker");
  socket_ = std::move(ends.parent);
  channel_ = worker::Channel::adopt(socket_.get());
  pid_ = start_process({.words = {built("bin/gridtune-worker")},
                        .environment = environment_with(variables),
                        .redirections = {{worker_socket_fd, ends.child.get()}}});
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
  return pid_ == 0 ? 0 : shell_status(wait_for_process(std::exchange(pid_, 0)));
}

Json WorkerProcess::receive() {
  const auto line = channel_->receive();
  if (!line) {
    throw Error("the worker ended with status {}, and no reply", wait());
  }
  return Json::parse(*line);
}

}  // namespace gridtune::test
