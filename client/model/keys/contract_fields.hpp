#pragma once

#include <gridtune/contract.h>

namespace gridtune {

/// Passes all of a contract's promises to a `ByteWriter` or a `ByteReader`.
///
/// Stored results are keyed by the hash of these bytes. A field that is added later must leave them
/// as they are while that field has its usual value.
template <class Stream, class AnyContract>
void contract_fields(Stream& io, AnyContract& contract) {
  const auto dim = [&io](auto& d) { io(d.x, d.y, d.z); };
  io(contract.dimensions, contract.min_threads, contract.max_threads, contract.flags,
     contract.index_width, contract.block_limit);
  for (auto& axis : contract.axes) {
    io(axis.mapping, axis.items, axis.grid_stride, axis.block_divides, axis.min_size, axis.max_size,
       axis.size_multiple);
  }
  for (auto& side : contract.block_sides) {
    io(side.min, side.max, side.multiple);
  }
  for (auto& block : contract.listed_blocks) {
    dim(block);
  }
  for (auto& term : contract.shared_terms) {
    io(term.factor);
    for (auto& power : term.powers) {
      io(power);
    }
  }
  dim(contract.default_launch.block);
  dim(contract.default_launch.grid);
  io(contract.default_launch.strategy, contract.default_launch.blocks_per_sm);
}

}  // namespace gridtune
