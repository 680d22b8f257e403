// How much GPU time a kernel's winners have saved.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "client/protocol/daemon_messages.hpp"

namespace gridtune {

struct Savings {
  std::uint64_t launches = 0;        ///< that applications reported
  std::uint64_t tuned_launches = 0;  ///< those that were served a winner
  double saved_ns = 0;
};

/// Each tuned launch is credited with the gain measured for the winner that serves its size now.
/// Replayed winners save nothing.
Savings estimate_savings(const std::string& kernel, const Served& served,
                         const std::vector<Demand>& demand);

}  // namespace gridtune
