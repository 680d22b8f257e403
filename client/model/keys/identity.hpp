// What a result is keyed by, as far as a client can see it.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>

#include <gridtune/contract.hpp>

namespace gridtune {

inline constexpr std::string_view replay_prefix = "replay:";

/// GPUs of one model share their winners. A recording is the model "replay:NAME".
struct DeviceModel {
  std::string name;
  std::uint32_t compute_major = 0;
  std::uint32_t compute_minor = 0;
  std::uint32_t sm_count = 0;

  [[nodiscard]] bool replayed() const { return name.starts_with(replay_prefix); }
  /// Such as 90, for sm_90.
  [[nodiscard]] std::uint32_t architecture() const { return (10 * compute_major) + compute_minor; }
  bool operator==(const DeviceModel&) const = default;
};

/// A compiled kernel, as the driver describes it.
struct FunctionInfo {
  std::string symbol;  ///< mangled
  std::uint32_t registers = 0;
  std::uint32_t static_shared_bytes = 0;
  std::uint32_t local_bytes = 0;
  std::uint32_t max_threads = max_block_threads;

  bool operator==(const FunctionInfo&) const = default;
};

/// Of a kernel's argument, as its manifest has it.
struct ArgumentType {
  std::string name;  ///< such as "int32", "float4", "float*" or "struct"
  std::uint32_t bytes = 0;

  bool operator==(const ArgumentType&) const = default;
};

/// A box of sizes, with both ends in it.
struct SizeRange {
  Size min;
  Size max;

  [[nodiscard]] bool contains(const Size& size) const {
    return size.x >= min.x && size.x <= max.x && size.y >= min.y && size.y <= max.y &&
           size.z >= min.z && size.z <= max.z;
  }
  bool operator==(const SizeRange&) const = default;
};

/// How far apart two sizes are: the product of their ratios on each axis, so 1 if they are equal.
/// 100x1e6 and 1e6x100 have as many elements, and are very far apart.
inline double size_distance(const Size& a, const Size& b) {
  double distance = 1;
  for (unsigned axis = 0; axis < 3; ++axis) {
    if (a[axis] != b[axis]) {
      distance *= static_cast<double>(std::max(a[axis], b[axis])) /
                  static_cast<double>(std::max<std::uint64_t>(std::min(a[axis], b[axis]), 1));
    }
  }
  return distance;
}

/// Of a completed contract's promises; its name is left out.
std::uint64_t contract_hash(const Contract& contract);

}  // namespace gridtune
