// Calls of the host code whose bodies are not followed.
#pragma once

#include "client/cli/init/host/runtime_calls.hpp"

namespace gridtune::cli {

class OutsideCalls {
 public:
  OutsideCalls(HostInputs& inputs, HostMemory& memory, RuntimeCalls& runtime)
      : inputs_(inputs), values_(inputs.values), memory_(memory), runtime_(runtime) {}

  /// Knows some functions of the CUDA runtime and of the standard library.
  std::optional<HostValue> known_result(HostFrame& frame, const std::string& symbol,
                                        std::span<const HostValue> arguments);
  /// Forgets what the call may change. Its result is an input of the host code, unless it may
  /// follow from the numbers that it is given, or from the GPU. `callee` is null if the source has
  /// no body for it.
  void skip(HostFrame& frame, const std::string& symbol, const gimple::Function* callee,
            std::string_view target, std::span<const HostValue> arguments);

 private:
  HostInputs& inputs_;
  HostValues& values_;
  HostMemory& memory_;
  RuntimeCalls& runtime_;
};

}  // namespace gridtune::cli
