// Follows the host code along all of its paths at once, into the calls that may bear on a launch.
#pragma once

#include "client/cli/init/host/runtime_calls.hpp"

namespace gridtune::cli {

/// The host code where it calls the kernel's stub, or passes the kernel to the runtime.
struct StubCall {
  /// The place that has `.grid`, `.block` and `.shared` of the `<<<...>>>` before it.
  static inline const std::string launch = "launch:";

  HostFrame& frame;
  std::span<const HostValue> arguments;
  const RuntimeCalls& runtime;
  ptx::Value condition;  ///< under which the host comes here
  ptx::Value assumed;    ///< as in `PathMerger`
  /// The values in their first pass of the registers of the loops around the call, and before it.
  const std::map<ptx::Value, ptx::Value>& open_loops;
  const std::map<ptx::Value, ptx::Value>& ended_loops;
  bool has_addresses;  ///< of the arguments, as `cudaLaunchKernel` takes them
  bool is_cooperative;
};

/// Starts from each function that leads to the kernel and that no other calls. If none reaches it,
/// it starts from ever more distant callers of the kernel until one does.
void walk_host_code(std::string_view dump, const std::string& symbol, HostValues& values,
                    const GpuAttributes& gpu, std::function<void(const StubCall&)> at_launch);

}  // namespace gridtune::cli
