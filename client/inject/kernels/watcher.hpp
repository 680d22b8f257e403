// What a recording learns from the calls that gridtune intercepts.
#pragma once

#include <span>

#include "client/inject/kernels/launch_call.hpp"

namespace gridtune::inject {

/// Its methods are thread-safe.
class Watcher {
 public:
  Watcher() = default;
  Watcher(const Watcher&) = delete;
  Watcher& operator=(const Watcher&) = delete;
  virtual ~Watcher() = default;

  /// A winner holds for the launch that was `asked`, and is that launch itself or not. The
  /// speed-up is the one that was measured when it was tuned.
  virtual void served(const std::string& symbol, const Launch& asked, const Launch& winner,
                      double speed_up) = 0;
  /// The kernels have the launches that they will run with.
  virtual void instantiated(CUgraphExec graph, std::span<const GraphKernel> kernels) = 0;
};

}  // namespace gridtune::inject
