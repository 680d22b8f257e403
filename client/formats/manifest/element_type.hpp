// The types that a manifest can name, and their values as bytes.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include <gridtune/plugin_abi.h>

#include "client/formats/expression/value.hpp"

namespace gridtune {

struct ElementType {
  std::string name;  ///< one spelling for each type: "uint32", "float4"
  gridtune_type scalar = GRIDTUNE_U8;
  std::uint32_t scalar_bytes = 1;
  std::uint32_t lanes = 1;

  [[nodiscard]] std::uint32_t bytes() const { return scalar_bytes * lanes; }
  /// The alignment is CUDA's: 16 bytes for a float4, and 4 for a float3.
  [[nodiscard]] std::uint32_t alignment() const;
  [[nodiscard]] bool is_real() const { return scalar >= GRIDTUNE_F16; }
};

/// Finds a type by its name in C++, CUDA, NumPy or T1.
std::optional<ElementType> find_type(std::string_view name);

/// Writes one lane. Throws `Error` if the type cannot hold the value, even rounded if it is real.
void store_value(const ElementType& type, const Value& value, char* bytes);
/// A uint64 of 2^63 or more comes as a real number.
Value load_value(const ElementType& type, const char* bytes);

}  // namespace gridtune
