// Follows the values of buffers of indices to the addresses that they make.
#pragma once

#include <set>

#include "client/cli/init/dry_run/kernel_uses.hpp"

namespace gridtune::cli {

struct Indices {
  /// The buffers that may hold any index from 0 up to some limit, with the buffers that they index.
  /// No kernel stores through them but by atomics, so equal indices make no race.
  std::map<std::size_t, std::set<std::size_t>> tables;
  std::map<ptx::Value, std::size_t> loads;  ///< from those buffers
  /// A few bits of data are taken at their largest. What is computed from those or from an index is
  /// unknown unless it grows with them, which a test or a remainder does not.
  std::map<ptx::Value, std::optional<std::int64_t>> fixed;
};

Indices find_indices(const ptx::Execution& execution, const KernelUses& uses,
                     std::span<const Field> fields);

}  // namespace gridtune::cli
