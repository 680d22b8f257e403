// One call of a kernel in a Python program: its builds, and copies of the arrays that it was given.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include <gridtune/plugin_abi.h>

#include "client/model/model.hpp"

namespace gridtune {

/// Each build's number must be a block's side. See `launch_of_build`.
inline constexpr std::size_t max_call_builds = max_block_threads;
/// Each needs a buffer id.
inline constexpr std::size_t max_call_arrays = 256;

/// The code of one configuration, and the launch that the program would make of it.
struct Build {
  Parameters parameters;
  std::string cubin_hash;
  std::uint64_t code_hash = 0;  ///< leaves out what differs between compilations, such as paths
  FunctionInfo function;
  std::uint32_t resident_blocks = 0;  ///< on one SM
  Launch launch;
  std::vector<std::string> arguments;            ///< bytes
  std::map<std::string, std::string> variables;  ///< bytes, by their symbols
};

/// Memory that the kernel is given. A worker has it at the same address, so that pointers hold.
struct CallArray {
  std::string name;
  std::uint64_t address = 0;
  std::uint64_t bytes = 0;
  gridtune_type type = GRIDTUNE_U8;
  gridtune_role role = GRIDTUNE_INOUT;
  bool is_ignored = false;   ///< builds may leave different values in it
  bool is_restored = false;  ///< before each timed launch
  /// Offsets in the call's held allocation. A pure output has no contents.
  std::uint64_t contents = 0;
  std::optional<std::uint64_t> expected;

  [[nodiscard]] bool is_real() const { return type >= GRIDTUNE_F16; }
};

enum class CallPurpose : std::uint8_t {
  search,   ///< for the fastest of the builds that agree
  resume,   ///< the same, but the first was right in an earlier round, and is the reference
  race,     ///< of new builds against the first, which has won before
  confirm,  ///< that the first, which has won at a nearby size, agrees with all the others here
};

struct Call {
  KernelSpec kernel;
  Size size;
  std::vector<Build> builds;
  /// If set, the launches of the one build are tuned within this, whose least size is `size`.
  std::optional<Contract> launches;
  std::string ptx;  ///< of that build, if its rewrites are to be tried
  CallPurpose purpose = CallPurpose::search;
  std::uint64_t list_hash = 0;  ///< for the result
  /// Of configurations that have no build here: they did not compile, or were measured before.
  std::vector<Measurement> others;
  std::vector<CallArray> arrays;  ///< by address; they do not overlap
  std::string store;              ///< the socket of the `DescriptorStore` that has the allocation
  std::uint32_t allocation = 0;   ///< its number there
  std::uint64_t held_bytes = 0;
  double relative_tolerance = -1;  ///< as in `gridtune_plugin_kernel`
  double absolute_tolerance = 0;
};

/// A bench tells its candidates apart by their launches, so each build of a call has one that
/// stands for it. The worker makes the build's own launch in its place.
inline Launch launch_of_build(std::size_t build) {
  return {Dim3{1}, Dim3{static_cast<std::uint32_t>(build + 1)}};
}

inline std::size_t build_of_launch(const Launch& launch) { return launch.block.x - 1; }

/// The sizes that a call's winner serves. A small number may be a mode, and so stands for itself.
inline SizeRange sizes_near_call(const Size& size) {
  constexpr std::uint64_t least_length = 16;
  SizeRange range{size, size};
  for (unsigned axis = 0; axis < 3; ++axis) {
    if (size[axis] >= least_length) {
      range.min[axis] -= size[axis] / 3;
      range.max[axis] += std::min(size[axis] / 2, max_extent - size[axis]);
    }
  }
  return range;
}

}  // namespace gridtune
