// The barriers of blocks that are packed into one.
#pragma once

#include "client/ptx/syntax/excerpt.hpp"

namespace gridtune::ptx {

/// Makes each barrier of the kernel wait only for the lanes of its own block. `threads`, the real
/// ones of a block, divides a warp.
void separate_barriers(Excerpt& excerpt, std::uint32_t threads);

}  // namespace gridtune::ptx
