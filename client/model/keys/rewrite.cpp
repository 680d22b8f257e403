#include "client/model/keys/rewrite.hpp"

#include <bit>

namespace gridtune {

std::optional<Launch> Rewrite::real_launch(const Launch& asked, std::uint64_t resident) const {
  Launch real{{}, real_block(), last_argument(asked).shared_bytes * joined_blocks()};
  for (unsigned axis = 0; axis < 3; ++axis) {
    const std::uint64_t parts = std::uint64_t{asked.grid[axis]} * (axis == 0 ? split : 1);
    if (parts == 0 || parts > (axis == 0 ? INT32_MAX : UINT16_MAX) ||
        (axis >= dimensions && asked.grid[axis] > 1)) {
      return std::nullopt;
    }
    const auto count = static_cast<std::uint32_t>(parts);
    const std::uint32_t together = blocks_together(axis);
    real.grid[axis] = together == 1 ? count : ((count - 1) / together) + 1;
  }
  if (loop != 0) {
    real.grid = static_cast<std::uint32_t>(
        std::min<std::uint64_t>({real.blocks(), loop * resident, INT32_MAX}));
  }
  return asked.block == block && !real.empty() ? std::optional{real} : std::nullopt;
}

std::string_view Rewrite::problem() const {
  const auto is_a_side = [](std::uint64_t value) {
    return value >= 1 && value <= max_block_threads;
  };
  const auto fits_a_word = [](const FoldedArgument& each) {
    return each.length >= 1 && each.length <= sizeof each.value;
  };
  if (!std::ranges::all_of(std::initializer_list<std::uint64_t>{block.x, block.y, block.z,
                                                                block.volume(), pack, split},
                           is_a_side) ||
      dimensions == 0 || dimensions > 3 || !std::has_single_bit(weave) || weave > max_weave ||
      partners > Partners::neighbours || !std::ranges::all_of(folded, fits_a_word)) {
    return "a number of the rewrite is out of its range";
  }
  if (split > 1 && joined_blocks() > 1) {
    return "blocks cannot be both split and joined";
  }
  if (woven(Partners::blocks_along_y) > 1 && dimensions < 2) {
    return "its grid has no y axis";
  }
  if (block.x % woven(Partners::neighbours) != 0 || threads_for_a_block() % split != 0) {
    return "the factor does not divide its block";
  }
  return real_block().volume() > max_block_threads ? "a real block would be too large" : "";
}

}  // namespace gridtune
