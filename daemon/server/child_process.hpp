// A worker process and the socket to it.
#pragma once

#include <sys/types.h>

#include <chrono>
#include <cstdint>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <vector>

#include "client/system/file_descriptor.hpp"
#include "client/system/locations.hpp"
#include "daemon/host/cancellation.hpp"
#include "daemon/host/host.hpp"
#include "daemon/server/settings.hpp"

namespace gridtune {

/// The ids of the processes that are not reaped yet. Any thread may use it.
class ChildList {
 public:
  void add(pid_t pid) {
    const std::lock_guard lock{mutex_};
    pids_.insert(pid);
  }

  void remove(pid_t pid) {
    const std::lock_guard lock{mutex_};
    pids_.erase(pid);
  }

  [[nodiscard]] std::vector<std::int64_t> pids() const {
    const std::lock_guard lock{mutex_};
    return {pids_.begin(), pids_.end()};
  }

 private:
  mutable std::mutex mutex_;
  std::set<pid_t> pids_;
};

struct ChildCommand {
  std::string program;
  std::string log;  ///< the file for the worker's stdout and stderr
  std::string gpu;  ///< the worker's CUDA_VISIBLE_DEVICES, unless empty
};

class ChildProcess {
 public:
  /// Throws `WorkerUnavailable`.
  ChildProcess(const ChildCommand& command, ChildList& list);
  /// Asks the worker to exit, kills it if it lingers, and reaps it.
  ~ChildProcess();

  /// Sends a line and returns the one that answers it. If none comes, the process is ended and
  /// this throws `BenchFault`, or `Cancelled`.
  std::string exchange(std::string line, std::chrono::milliseconds time_limit,
                       const Cancellation& cancellation);

  /// Whether the worker can take a request: it is alive, and has sent nothing unasked.
  [[nodiscard]] bool ready() const;

  /// Kills the worker now. Returns how it ended, as in "was killed by SIGSEGV".
  std::string kill();

 private:
  void send_some(std::string_view& unsent) const;
  /// Returns whether `reply` now holds a whole line.
  bool receive_some(std::string& reply);

  ChildList& list_;
  FileDescriptor socket_;
  pid_t pid_ = 0;
};

/// The service's `Worker`, over gridtune-worker processes.
/// A process starts with the first call, and another with the first call after each death.
std::unique_ptr<Worker> make_process_worker(const Settings& settings, const Locations& locations,
                                            const std::string& gpu, ChildList& children);

}  // namespace gridtune
