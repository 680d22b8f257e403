// What the host's calls of the CUDA runtime tell: allocations, zeroed memory and the GPU's limits.
#pragma once

#include <functional>
#include <span>

#include "client/cli/init/host/host_frame.hpp"

namespace gridtune::cli {

/// Answers for a cudaDeviceAttr, if there is a GPU to ask.
using GpuAttributes = std::function<std::optional<int>(int attribute)>;

/// The device memory that a pointer leads to.
struct DeviceMemory {
  ptx::Value bytes = ptx::zero;  ///< up to the end of its allocation; zero if that is not known
  ptx::Value zeroed_bytes = ptx::zero;  ///< by a cudaMemset since the last launch or copy
};

class RuntimeCalls {
 public:
  RuntimeCalls(HostInputs& inputs, HostMemory& memory, GpuAttributes gpu)
      : inputs_(inputs), values_(inputs.values), memory_(memory), gpu_(std::move(gpu)) {}

  /// Returns whether that is all that the call does. It is then taken to succeed.
  bool follow(HostFrame& frame, std::string_view symbol, std::span<const HostValue> arguments);
  /// A kernel or a call that is not followed may have written to what this points to, or, if it is
  /// a struct, to what its members point to.
  void forget_contents(const HostValue& pointer);

  /// If one of `others` points elsewhere into the same allocation, the array's end is not known.
  [[nodiscard]] DeviceMemory memory_at(ptx::Value pointer,
                                       std::span<const ptx::Value> others) const;

 private:
  [[nodiscard]] std::optional<std::size_t> allocation_of(ptx::Value pointer) const;
  ptx::Value attribute(std::int64_t number);

  HostInputs& inputs_;
  HostValues& values_;
  HostMemory& memory_;
  GpuAttributes gpu_;
  std::map<std::int64_t, ptx::Value> attributes_;
};

}  // namespace gridtune::cli
