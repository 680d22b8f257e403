// Loading code waits for the kernels that are running, and one of those may be waiting for a launch
// that the program would make next. So rewritten code is loaded only once the GPU has gone idle.
#pragma once

#include <atomic>
#include <mutex>

#include "client/inject/kernels/gpu_wait.hpp"
#include "client/inject/preload/driver_call.hpp"

namespace gridtune::inject {

/// All methods are thread-safe.
class LoadGate {
 public:
  /// Forwards a call that begins or ends the capture of a graph, which a wait would spoil.
  int forward_capture(const DriverCall& call);
  [[nodiscard]] bool has_open_graph() const { return open_graphs_ > 0; }
  /// Waits for the current context. Throws `Error` if that takes too long, or a graph is open.
  void await_idle_gpu();

 private:
  std::atomic<int> open_graphs_{0};
  std::mutex mutex_;  // held during a wait, which has a deadline
  GpuWait wait_;
};

}  // namespace gridtune::inject
