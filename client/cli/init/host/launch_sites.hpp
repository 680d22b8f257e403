// Finds where the host code launches a kernel, and what it passes there.
#pragma once

#include <array>
#include <span>

#include "client/cli/init/host/runtime_calls.hpp"
#include "client/cli/init/types/kernel_types.hpp"

namespace gridtune::cli {

struct LaunchSite {
  std::array<ptx::Value, 3> grid{};
  std::array<ptx::Value, 3> block{};
  ptx::Value shared_bytes = ptx::zero;
  std::vector<ptx::Value> fields;    ///< a pointer is zero if it is null
  std::vector<DeviceMemory> memory;  ///< for each field, or for none
  ptx::Value condition = ptx::one;   ///< under which the host comes here
  /// The condition tests what loops, or functions that were not followed, have made of these, as a
  /// test for a power of two may.
  std::vector<ptx::Value> tested_unseen;
  bool is_cooperative = false;
};

/// `dump` is the host code in GIMPLE. A launch in a loop is that of its first pass.
std::vector<LaunchSite> find_launch_sites(std::string_view dump, const std::string& symbol,
                                          std::span<const Field> fields, HostValues& values,
                                          const GpuAttributes& gpu);

}  // namespace gridtune::cli
