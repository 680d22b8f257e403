// Puts winners in the place of a program's launches, wherever their proof covers that very launch.
#pragma once

#include <pthread.h>

#include "client/inject/preload/driver_call.hpp"
#include "client/inject/serve/routes.hpp"

namespace gridtune::inject {

/// All methods are thread-safe. It lasts as long as the process.
class Server {
 public:
  /// `watcher` may be null, or become known later.
  Server(ModuleImages& images, const std::atomic<Watcher*>& watcher);

  [[nodiscard]] bool is_active() const { return kernels_.is_active(); }
  /// Call this when the driver may give handles to other functions.
  void forget_handles() { ++generation_; }

  /// Forwards a launch, changed or not, and returns the driver's result.
  int launch(const DriverCall& call) noexcept;
  /// Changes the launches of a new executable graph, and of `kernels` to match. The graph that it
  /// was made from stays as it is, so a program that reads its nodes finds its own launches.
  void serve_graph(CUgraphExec graph, std::span<GraphKernel> kernels);
  int forward_capture(const DriverCall& call) { return kernels_.gate.forward_capture(call); }
  void report_demand() { kernels_.report_demand(); }

 private:
  struct ThreadState {
    Routes routes;
    std::uint64_t generation = 0;
  };

  Routes& routes();

  // Any other TLS model costs a call.
  [[gnu::tls_model(
      "initial-exec")]] static inline constinit thread_local ThreadState* thread_state = nullptr;

  TunedKernels kernels_;
  const std::atomic<Watcher*>& watcher_;
  std::atomic<std::uint64_t> generation_{0};
  // A thread_local object would be destroyed before a program's last launches, in its atexit.
  pthread_key_t thread_end_{};
};

}  // namespace gridtune::inject
