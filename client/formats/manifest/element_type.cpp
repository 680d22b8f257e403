#include "client/formats/manifest/element_type.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>

#include "client/model/error.hpp"
#include "client/model/text.hpp"

namespace gridtune {
namespace {

struct Scalar {
  std::uint32_t bytes;
  std::array<std::string_view, 7> names;  ///< the first is ours; the second begins CUDA's vectors
};

/// Indexed by gridtune_type.
constexpr auto scalars = std::to_array<Scalar>({
    {1, {"uint8", "uchar", "uint8_t", "unsigned char", "bool"}},
    {1, {"int8", "char", "int8_t", "signed char"}},
    {2, {"uint16", "ushort", "uint16_t", "unsigned short"}},
    {2, {"int16", "short", "int16_t"}},
    {4, {"uint32", "uint", "uint32_t", "unsigned", "unsigned int"}},
    {4, {"int32", "int", "int32_t"}},
    {8,
     {"uint64", "ulonglong", "uint64_t", "size_t", "unsigned long", "unsigned long long", "ulong"}},
    {8, {"int64", "longlong", "int64_t", "long", "long long", "ptrdiff_t", "long int"}},
    {2, {"half", "half", "float16", "__half"}},
    {2, {"bfloat16", "bfloat16", "__nv_bfloat16", "nv_bfloat16"}},
    {4, {"float", "float", "float32"}},
    {8, {"double", "double", "float64"}},
});

std::optional<ElementType> find_scalar(std::string_view name) {
  for (std::size_t i = 0; i < scalars.size() && !name.empty(); ++i) {
    if (std::ranges::count(scalars[i].names, name) != 0) {
      return ElementType{std::string{scalars[i].names[0]}, static_cast<gridtune_type>(i),
                         scalars[i].bytes};
    }
  }
  return std::nullopt;
}

bool is_signed(const ElementType& type) { return type.scalar % 2 == 1; }

/// A 16-bit float with this many bits of fraction: 10 for a half, 7 for a bfloat16.
struct ShortFloat {
  int fraction_bits;

  [[nodiscard]] int bias() const { return (1 << (14 - fraction_bits)) - 1; }
  [[nodiscard]] unsigned infinity() const { return 0x7fffU >> fraction_bits << fraction_bits; }

  [[nodiscard]] unsigned bits(double value) const {
    const unsigned sign = std::signbit(value) ? 0x8000 : 0;
    if (!std::isfinite(value)) {
      return std::isnan(value) ? 0x7fff : sign | infinity();
    }
    const int exponent = std::max(std::ilogb(value), 1 - bias());
    // Its leading one, and any carry from rounding, add to the exponent's field.
    const double digits = std::nearbyint(std::ldexp(std::abs(value), fraction_bits - exponent));
    const auto field = static_cast<unsigned>(exponent + bias() - 1) << fraction_bits;
    return sign | std::min(field + static_cast<unsigned>(digits), infinity());
  }

  [[nodiscard]] double value(unsigned bits) const {
    const unsigned magnitude = bits & 0x7fffU;
    const unsigned field = std::max(magnitude >> fraction_bits, 1U);
    double size = std::ldexp(magnitude - ((field - 1) << fraction_bits),
                             static_cast<int>(field) - bias() - fraction_bits);
    if (magnitude >= infinity()) {
      size = magnitude == infinity() ? HUGE_VAL : std::nan("");
    }
    return bits != magnitude ? -size : size;
  }
};

ShortFloat short_float(const ElementType& type) { return {type.scalar == GRIDTUNE_F16 ? 10 : 7}; }

/// Rounding is fine, but not from a finite number to infinity.
std::optional<std::uint64_t> real_bits(const ElementType& type, double real) {
  if (type.scalar_bytes == 8) {
    return std::bit_cast<std::uint64_t>(real);
  }
  const bool is_short = type.scalar_bytes == 2;
  const std::uint32_t bits = is_short ? short_float(type).bits(real)
                                      : std::bit_cast<std::uint32_t>(static_cast<float>(real));
  const bool is_infinite = is_short ? (bits & 0x7fffU) == short_float(type).infinity()
                                    : std::isinf(std::bit_cast<float>(bits));
  return is_infinite && std::isfinite(real) ? std::nullopt : std::optional<std::uint64_t>{bits};
}

std::optional<std::uint64_t> integer_bits(const ElementType& type, const Value& value) {
  const double real = value.real();
  if (real != std::trunc(real) || std::abs(real) > 0x1p64) {
    return std::nullopt;
  }
  const __int128_t whole = value.is_whole() ? value.whole() : static_cast<__int128_t>(real);
  const __int128_t span = __int128_t{1} << (8 * type.scalar_bytes);
  const __int128_t least = is_signed(type) ? -span / 2 : 0;
  return whole >= least && whole < least + span ? std::optional{static_cast<std::uint64_t>(whole)}
                                                : std::nullopt;
}

}  // namespace

std::uint32_t ElementType::alignment() const {
  return lanes == 3 ? scalar_bytes : std::min(bytes(), 16U);
}

std::optional<ElementType> find_type(std::string_view name) {
  name.remove_prefix(name.starts_with("std::") ? 5 : 0);
  if (name == "cuComplex" || name == "cuFloatComplex" || name == "complex64") {
    name = "float2";
  } else if (name == "cuDoubleComplex" || name == "complex128") {
    name = "double2";
  }
  if (auto scalar = find_scalar(name)) {
    return scalar;
  }
  for (const std::uint32_t lanes : {2, 3, 4, 8, 16}) {
    const std::string digits = std::to_string(lanes);
    auto vector = name.ends_with(digits) ? find_scalar(name.substr(0, name.size() - digits.size()))
                                         : std::nullopt;
    if (vector && (lanes <= 4 || vector->is_real())) {
      vector->name = std::string{scalars.at(vector->scalar).names[1]} + digits;
      vector->lanes = lanes;
      return vector;
    }
  }
  return std::nullopt;
}

void store_value(const ElementType& type, const Value& value, char* bytes) {
  const auto bits = type.is_real() ? real_bits(type, value.real()) : integer_bits(type, value);
  if (!bits) {
    throw Error("{} does not fit in the type {}", to_text(value.parameter()), type.name);
  }
  std::memcpy(bytes, &*bits, type.scalar_bytes);
}

Value load_value(const ElementType& type, const char* bytes) {
  std::uint64_t bits = 0;
  std::memcpy(&bits, bytes, type.scalar_bytes);
  if (type.scalar == GRIDTUNE_U64 && bits > INT64_MAX) {
    return static_cast<double>(bits);
  }
  if (!type.is_real()) {
    const unsigned spare = is_signed(type) ? 64 - (8 * type.scalar_bytes) : 0;
    return static_cast<std::int64_t>(bits << spare) >> spare;
  }
  if (type.scalar_bytes == 2) {
    return short_float(type).value(static_cast<unsigned>(bits));
  }
  return type.scalar_bytes == 4 ? double{std::bit_cast<float>(static_cast<std::uint32_t>(bits))}
                                : std::bit_cast<double>(bits);
}

}  // namespace gridtune
