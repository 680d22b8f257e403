// The plugins of gridtune-fake-worker: JSON files that describe how kernels behave.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "client/protocol/model_json.hpp"

namespace gridtune::test {

enum class Mischief : std::uint8_t { none, crash, hang, garbage, wrong_output, fault, print };
/// `large_size` and `odd_size` are as `launch`, but only from 2^20 elements or at an odd number.
enum class Moment : std::uint8_t { launch, other_launches, inspect, open, large_size, odd_size };

/// It is fastest with `best_threads` and, if it strides, `fake_best_blocks_per_sm`.
struct FakeKernel {
  std::string name;
  Contract contract = complete(Contract{}.grid_stride());
  std::vector<Size> sizes{1 << 16, 1 << 20};
  std::uint32_t best_threads = 128;  ///< 0: every launch is as fast as any other
  Mischief mischief = Mischief::none;
  std::uint32_t mischief_threads = 0;        ///< the block that misbehaves
  Moment mischief_at = Moment::launch;       ///< `other_launches`: at every block but that one
  std::uint64_t most_elements = UINT64_MAX;  ///< larger sizes run out of memory
  /// If not empty, a size of `gate_elements` or more makes the file `gate` + ".reached", then
  /// waits until the file `gate` exists.
  std::string gate;
  std::uint64_t gate_elements = 0;
  double slowness = 1;  ///< of a manifest's variant; no plugin's file has it
};

inline constexpr double fake_best_blocks_per_sm = 4;

/// A worker takes its UUID from the variable FAKE_GPU if that is set; if empty, it has no GPU.
Device fake_device();

/// The contents of a plugin's file.
std::string fake_plugin(const std::vector<FakeKernel>& kernels);

GRIDTUNE_DECLARE_JSON(Mischief);
GRIDTUNE_DECLARE_JSON(Moment);
GRIDTUNE_DECLARE_JSON(FakeKernel);

}  // namespace gridtune::test
