// Which rewrites a kernel's code allows.
#pragma once

#include <string>
#include <vector>

#include "client/model/keys/rewrite.hpp"

namespace gridtune {

/// Each obstacle is a sentence about the kernel, with its line, or is empty if there is none.
struct RewriteOffer {
  std::string obstacle;        ///< to any rewrite, and so to fold and regs, which need nothing more
  std::string order_obstacle;  ///< to alternating
  std::string loop_obstacle;
  std::string pack_obstacle;
  std::string split_obstacle;
  std::string weave_obstacle;  ///< to weaving blocks
  std::string neighbours_obstacle;
  bool uses_warps = false;   ///< so each warp must keep its threads
  bool has_barrier = false;  ///< so a packed block must lie within one warp
  bool has_shared_memory = false;
  std::uint32_t instructions = 0;
  /// The fewest bytes of an access that woven neighbours would merge; 0 if there is none.
  std::uint32_t merged_bytes = 0;
  /// The arguments that its addresses and loops are computed from.
  std::vector<FoldedArgument> sizes;
};

/// Why the kernel cannot have this rewrite, or an empty string if it can.
std::string obstacle_to(const Rewrite& rewrite, const RewriteOffer& offer);

}  // namespace gridtune
