// What a recording learns from the calls that gridtune intercepts.
#pragma once

#include <span>

#include "client/inject/kernels/launch_call.hpp"

namespace gridtune::inject {

/// A winner that holds for a launch, and may be that launch itself.
struct ServedLaunch {
  Launch asked;
  Launch winner;
  double speed_up = 1;  ///< that was measured when it was tuned
  bool is_rewritten = false;
};

/// Its methods are thread-safe.
class Watcher {
 public:
  Watcher() = default;
  Watcher(const Watcher&) = delete;
  Watcher& operator=(const Watcher&) = delete;
  virtual ~Watcher() = default;

  virtual void served(const std::string& symbol, const ServedLaunch& served) = 0;
  /// The kernels have the launches that they will run with.
  virtual void instantiated(CUgraphExec graph, std::span<const GraphKernel> kernels) = 0;
};

}  // namespace gridtune::inject
