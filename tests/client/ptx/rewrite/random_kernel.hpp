// Random PTX with nested branches and loops, whose registers are written again and again.
#pragma once

#include <cstdint>
#include <string>

namespace gridtune::test::rewrites {

enum class Cooperation : std::uint8_t { none, barriers, shuffles };

/// The launches of a random kernel have at most this many threads.
inline constexpr std::uint32_t most_random_threads = 256;

/// A module whose kernel `random_kernel` has the arguments of cases.hpp. It ends, stays within its
/// buffers, and has no race, provided that its barriers and shuffles are reached by whole blocks
/// and warps. They stand anywhere, so that is for the rewriter to find out.
std::string random_ptx(std::uint32_t seed, Cooperation cooperation);

}  // namespace gridtune::test::rewrites
