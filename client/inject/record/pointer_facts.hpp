// What the driver knows of a word that may be an address.
#pragma once

#include <array>
#include <cstdint>

#include "client/formats/capture/capture.hpp"
#include "client/inject/kernels/own_calls.hpp"

namespace gridtune::inject {

inline constexpr std::uint64_t least_address = std::uint64_t{1} << 32U;

struct PointerFacts {
  unsigned memory_type = 0;  ///< 0 if it points to nothing of CUDA's
  unsigned is_managed = 0;
  int device = 0;
  CUdeviceptr range_start = 0;
  std::size_t range_bytes = 0;

  /// The allocation, or the range of addresses that pieces are mapped into.
  [[nodiscard]] AddressRange reserved() const { return {range_start, range_start + range_bytes}; }
};

inline PointerFacts facts_of(std::uint64_t word) {
  PointerFacts facts;
  std::array names{CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_IS_MANAGED,
                   CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, CU_POINTER_ATTRIBUTE_RANGE_START_ADDR,
                   CU_POINTER_ATTRIBUTE_RANGE_SIZE};
  std::array<void*, names.size()> values{&facts.memory_type, &facts.is_managed, &facts.device,
                                         &facts.range_start, &facts.range_bytes};
  if (word >= least_address) {
    GRIDTUNE_DRIVER(cuPointerGetAttributes, unsigned{names.size()}, names.data(), values.data(),
                    word);
  }
  return facts;
}

}  // namespace gridtune::inject
