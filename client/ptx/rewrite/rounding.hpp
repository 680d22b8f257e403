// PTX lets the assembler fuse a multiplication with an addition, unless either names its rounding.
// A rewrite could change that choice, and so the result, unless the choice is written out first.
#pragma once

#include "client/ptx/syntax/excerpt.hpp"

namespace gridtune::ptx {

/// A guess at how far the assembler goes to fuse.
enum class Fusion : std::uint8_t { never, within_blocks, across_blocks };

/// Whether the assembler has such a choice.
bool may_fuse(const Excerpt& excerpt);

/// Where it may fuse even though both name their rounding, as ptxas 13.0 does for pairs of floats.
std::optional<Place> find_unpinnable_fusion(const Excerpt& excerpt);

/// Makes every choice, and leaves the assembler none. Returns whether it has fused anything.
bool pin_rounding(Excerpt& excerpt, Fusion fusion);

}  // namespace gridtune::ptx
