#include "bytes.hpp"
#include "hash.hpp"
#include "identity.hpp"

namespace gridtune {

// Stored results are keyed by this. A field that is added later must leave the hash as it is
// while that field has its usual value.
std::uint64_t contract_hash(const Contract& contract) {
  ByteWriter out;
  const auto dim = [&out](const gridtune_dim3& d) { out(d.x, d.y, d.z); };
  out(contract.dimensions, contract.min_threads, contract.max_threads, contract.flags,
      contract.index_width, contract.block_limit);
  for (const gridtune_axis& axis : contract.axes) {
    out(axis.mapping, axis.items, axis.grid_stride, axis.block_divides, axis.min_size,
        axis.max_size, axis.size_multiple);
  }
  for (const gridtune_bounds& side : contract.block_sides) {
    out(side.min, side.max, side.multiple);
  }
  for (const gridtune_dim3& block : contract.listed_blocks) {
    dim(block);
  }
  for (const gridtune_term& term : contract.shared_terms) {
    out(term.factor);
    for (const std::uint8_t power : term.powers) {
      out(power);
    }
  }
  dim(contract.default_launch.block);
  dim(contract.default_launch.grid);
  out(contract.default_launch.strategy, contract.default_launch.blocks_per_sm);
  return hash_bytes(out.bytes());
}

}  // namespace gridtune
