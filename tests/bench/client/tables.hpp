// Tables for the client's benchmarks.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include <gridtune/contract.hpp>
#include <gridtune/gridtune.h>

namespace gridtune {
struct TableWinner;
}

namespace gridtune::bench {

inline constexpr Contract saxpy = contract("saxpy").grid_stride();
inline constexpr Contract blur = contract("blur").work(per_thread(), per_thread());
inline constexpr gridtune_device card{"Card", 9, 0, 132, 0};

/// A private GRIDTUNE_HOME, which this process's clients read from now on.
class Tables {
 public:
  Tables();
  Tables(const Tables&) = delete;
  Tables& operator=(const Tables&) = delete;
  ~Tables();

  /// Ladders of winners on `card`: for `saxpy` with this block, for `blur`, and for other kernels
  /// up to `winners` in all.
  void publish(std::size_t winners, Dim3 block = 256) const;

  /// The same for a CUfunction on the current device.
  void publish_for(void* function, std::size_t winners) const;

  /// These winners alone, on `card`.
  void publish(const Contract& contract, const std::vector<TableWinner>& winners) const;

 private:
  std::string folder_;
};

/// Log-uniform over `saxpy`'s range, and too many for a branch predictor to learn.
std::vector<std::uint64_t> random_sizes();
/// The same for `blur`.
std::vector<Size> random_shapes();
inline constexpr std::size_t size_count = 1 << 16;

}  // namespace gridtune::bench
