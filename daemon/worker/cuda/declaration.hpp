// What `Kernel::declare` says for one size and launch, copied into the worker's own values.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "daemon/worker/cuda/buffer.hpp"
#include "daemon/worker/cuda/loaded_kernel.hpp"

namespace gridtune::worker {

/// Bytes for a __constant__ or __device__ variable.
struct Constant {
  std::uint64_t address = 0;
  std::string bytes;

  bool operator==(const Constant&) const = default;
};

struct Declaration {
  Launch launch;
  std::vector<Buffer> buffers;
  std::vector<Constant> constants;
  std::vector<Step> steps;  ///< the main kernel, then those that finish its work
  std::vector<Step> setup;
  std::vector<Step> reference;

  /// Returns null if no buffer has this id.
  [[nodiscard]] const Buffer* buffer(std::uint32_t id) const;
};

/// Gives a buffer its addresses, and returns whether its host values are wanted, if it has any.
using Placer = std::function<bool(Buffer&)>;

/// Throws a `Rejection` if the kernel or the function's limits rule this launch out.
Declaration declare(LoadedKernel& kernel, const Size& size, const Launch& launch,
                    const Placer& placer);

}  // namespace gridtune::worker
