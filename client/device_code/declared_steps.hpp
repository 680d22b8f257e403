// Learns a kernel's other steps by calling its `declare` with a host that allocates nothing.
#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <vector>

#include <gridtune/plugin_abi.h>

#include "client/device_code/launch_use.hpp"
#include "client/model/model.hpp"

namespace gridtune {

/// Host addresses of kernels, each once, in the order of their first step.
using Functions = std::vector<const void*>;

struct DeclaredSteps {
  Functions finish;
  Functions setup;
  Functions reference;
  std::uint64_t buffers = 0;  ///< a hash of the buffers' roles and types
  /// A hash of the constants, and the launches and arguments of the finish and reference steps.
  /// There is none if they differ from run to run, or may do so, as a struct's padding does.
  std::optional<std::uint64_t> step_values;
};

/// What the kernel declares at a few of its sizes, with no GPU and without calling `generate`.
/// None if `declare` refuses them all, crashes, exits or runs past the deadline: it runs in a
/// child process, where it can harm nothing.
std::optional<DeclaredSteps> declared_steps(const gridtune_plugin_kernel& kernel,
                                            const KernelSpec& spec,
                                            std::chrono::steady_clock::time_point deadline);

/// Whether the kernel's arguments or constants differ for another grid or block, also in a child
/// process. Where `declare` does not answer, they are taken to differ.
LaunchInArguments launch_in_arguments(const gridtune_plugin_kernel& kernel, const KernelSpec& spec,
                                      std::chrono::steady_clock::time_point deadline);

}  // namespace gridtune
