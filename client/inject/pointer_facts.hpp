// What the driver knows of a word that may be an address.
#pragma once

#include <array>
#include <cstdint>

#include "client/inject/own_calls.hpp"

namespace gridtune::recorder {

inline constexpr std::uint64_t least_address = std::uint64_t{1} << 32U;

struct PointerFacts {
  unsigned memory_type = 0;  ///< 0 if it points to nothing of CUDA's
  unsigned is_managed = 0;
  int device = 0;
};

inline PointerFacts facts_of(std::uint64_t word) {
  PointerFacts facts;
  std::array names{CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_IS_MANAGED,
                   CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL};
  std::array<void*, 3> values{&facts.memory_type, &facts.is_managed, &facts.device};
  if (word >= least_address) {
    GRIDTUNE_DRIVER(cuPointerGetAttributes, unsigned{names.size()}, names.data(), values.data(),
                    word);
  }
  return facts;
}

}  // namespace gridtune::recorder
