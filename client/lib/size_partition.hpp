// Halves the space of sizes until few winners can be served in each box. `SizeTree` lays the
// result out for lookup.
#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <span>
#include <vector>

#include "client/formats/table/table.hpp"

namespace gridtune::client {

inline constexpr unsigned key_fraction_bits = 57;

/// An extent's exponent and the digits after its leading one: a logarithm that is linear within
/// each octave. Boxes are halved by this key, so its bits spell the path to a box.
inline std::uint64_t extent_key(std::uint64_t extent) {
  const std::uint64_t exponent = std::bit_width(extent | 1U) - 1;
  return (exponent << key_fraction_bits) |
         (extent << (63 - exponent) << 1U >> (64 - key_fraction_bits));
}

using KeyBits = std::array<unsigned, 3>;

/// The candidates at which halving stops. Shorter lists take so many more boxes that they no longer
/// fit in the cache.
inline std::size_t usual_list_length(unsigned dimensions) { return std::size_t{2} << dimensions; }

struct SizePartition {
  struct Node {
    std::uint32_t leaves = 1;  ///< in its subtree
    std::uint32_t axis = 0;    ///< that it halves, unless it is a leaf
    std::array<std::uint32_t, 2> halves{};
    std::uint32_t first = 0;  ///< of a leaf's part of `candidates`
    std::uint32_t count = 0;
    bool ranges_hold_box = false;  ///< whether each of those holds all of the leaf's box

    [[nodiscard]] bool is_leaf() const { return leaves == 1; }
  };

  /// The root's box. On each axis it lies within 2^`key_bits` keys from `first_key`.
  SizeRange bounds;
  std::array<std::uint64_t, 3> first_key{};
  KeyBits key_bits{};
  std::vector<Node> nodes;                ///< the root is last
  std::vector<std::uint32_t> candidates;  ///< positions of winners
};

/// Every winner that is served anywhere in a leaf's box is on its list. Time and memory are
/// O(n log n): where more would be needed, the lists stay longer.
SizePartition partition_sizes(std::span<const TableWinner> winners, unsigned dimensions);

}  // namespace gridtune::client
