// The real gridtune-worker, driven over a socket pair as the daemon drives it.
#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

#include "client/system/file_descriptor.hpp"
#include "daemon/worker/channel.hpp"
#include "daemon/worker/kernels/failure.hpp"

namespace gridtune::test {

class WorkerProcess {
 public:
  /// `variables`, as NAME=VALUE, override this process's environment.
  explicit WorkerProcess(const std::vector<std::string>& variables = {});
  WorkerProcess(const WorkerProcess&) = delete;
  WorkerProcess& operator=(const WorkerProcess&) = delete;
  ~WorkerProcess();

  /// Throws the worker's error as a `worker::RequestFailure`.
  template <class Result>
  Result ask(const WorkerRequest& request);
  /// The error for a request that must fail.
  WorkerError refusal(const WorkerRequest& request);
  WorkerError refusal_of_line(const std::string& line);
  void send(const WorkerRequest& request);

  /// Closes the socket, and returns the worker's exit status, or 128 plus its signal.
  int hang_up();
  /// The same, for a worker that ends by itself.
  int wait();

 private:
  Json receive();

  FileDescriptor socket_;
  std::optional<worker::Channel> channel_;
  pid_t pid_ = 0;
};

}  // namespace gridtune::test
