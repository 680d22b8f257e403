// Tables for the client's benchmarks.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include <gridtune/contract.hpp>

namespace gridtune {
struct DeviceModel;
struct FunctionInfo;
}  // namespace gridtune

namespace gridtune::bench {

inline constexpr Contract saxpy = contract("saxpy").grid_stride();

/// A private GRIDTUNE_HOME, which this process's clients read from now on.
class Tables {
 public:
  Tables();
  Tables(const Tables&) = delete;
  Tables& operator=(const Tables&) = delete;
  ~Tables();

  /// A ladder of winners for `saxpy` with this block, and other kernels up to `winners` in all.
  void publish(const DeviceModel& device, const FunctionInfo& function, std::size_t winners,
               Dim3 block = 256) const;

  /// The same for a CUfunction on the current device.
  void publish(void* function, std::size_t winners) const;

 private:
  std::string folder_;
};

/// Log-uniform over the ladder, and too many for a branch predictor to learn.
std::vector<std::uint64_t> random_sizes();
inline constexpr std::size_t size_count = 1 << 16;

}  // namespace gridtune::bench
