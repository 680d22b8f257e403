// How the items of a stride loop are spread over memory. Addresses have the item for their index.
#pragma once

#include "client/ptx/proof/closed_forms.hpp"

namespace gridtune::ptx {

/// How an address follows from the item.
enum class Placement : std::uint8_t {
  fixed,     ///< not at all
  loaded,    ///< through an index or a pointer that the item loads
  divided,   ///< through the item's quotients and remainders, as in a transposition
  computed,  ///< in any other way
};

Placement placement_of(ClosedForms& closed, Value address);

/// Whether an address gives many items one place, as y[i % k] and y[0] do. `per_item` is the part
/// of it that has the item.
bool repeats(ClosedForms& closed, Value address, Value per_item);

inline std::uint64_t magnitude(std::int64_t number) {
  return number < 0 ? 0 - static_cast<std::uint64_t>(number) : static_cast<std::uint64_t>(number);
}

}  // namespace gridtune::ptx
