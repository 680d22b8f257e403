// What the broken plugins and their tests agree on.
#pragma once

#include <cstddef>

namespace zoo {

/// Most of the kernels go wrong under this block alone.
inline constexpr unsigned bad_block = 512;
/// The block of every default launch.
inline constexpr unsigned default_block = 256;
/// The size that is tuned. Its winner may serve from half to twice as much.
inline constexpr std::size_t tuned_size = 1 << 18;

}  // namespace zoo
