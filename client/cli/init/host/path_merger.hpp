// Merges the ways through the host code where they meet.
#pragma once

#include <span>

#include "client/cli/init/host/host_frame.hpp"

namespace gridtune::cli {

/// One way to a block, or to a function's end.
struct HostPath {
  int from = 0;  ///< the last block on it
  ptx::Value condition = ptx::one;
  HostMemory memory;
  HostValue result;
};

class PathMerger {
 public:
  /// `callers` has the functions that lead to the kernel.
  PathMerger(HostInputs& inputs, const gimple::Program::Callers& callers)
      : inputs_(inputs), values_(inputs.values), graph_(values_.graph()), callers_(callers) {}

  /// Of a default and an option, it takes the default, and of several functions, the one that
  /// leads to the kernel. It moves from the first path's memory.
  HostPath merge(std::span<HostPath> paths);

  ptx::Value assumed = ptx::one;  ///< the condition under which those choices are right

 private:
  bool is_default(ptx::Value condition, const HostValue& usual, const HostValue& option);
  void list_overwritten(HostMemory& memory, const HostMemory& other);
  HostValue merged(ptx::Value condition, const HostValue& a, const HostValue& b);

  HostInputs& inputs_;
  HostValues& values_;
  ptx::Values& graph_;
  const gimple::Program::Callers& callers_;
};

}  // namespace gridtune::cli
