// Makes one thread do the work of several, instruction by instruction.
#pragma once

#include "client/ptx/rewrite/copies.hpp"

namespace gridtune::ptx {

/// The kernel is then run by `count` copies at once. All of them arrive at the instruction
/// `body_ends`. Returns the fewest bytes of an access that is merged, or 0. Throws an `Error` that
/// says why, if the copies could come to a barrier or to a warp's instruction at different times.
std::uint32_t weave_copies(Excerpt& excerpt, unsigned count, std::uint32_t body_ends);

}  // namespace gridtune::ptx
