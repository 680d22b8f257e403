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
    {1, {"float8_e4m3", "float8_e4m3x", "__nv_fp8_e4m3", "float8_e4m3fn"}},
    {1, {"float8_e5m2", "float8_e5m2x", "__nv_fp8_e5m2"}},
});

/// The vectors whose names are not a scalar's and a number.
constexpr auto vector_aliases = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"cuComplex", "float2"},
    {"cuFloatComplex", "float2"},
    {"complex64", "float2"},
    {"cuDoubleComplex", "double2"},
    {"complex128", "double2"},
    {"__nv_fp8x2_e4m3", "float8_e4m3x2"},
    {"__nv_fp8x4_e4m3", "float8_e4m3x4"},
    {"__nv_fp8x2_e5m2", "float8_e5m2x2"},
    {"__nv_fp8x4_e5m2", "float8_e5m2x4"},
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

/// A float of 8 or 16 bits.
struct ShortFloat {
  int width;
  int fraction_bits;
  bool has_infinity = true;  ///< without one, only the greatest magnitude is not a number

  [[nodiscard]] int bias() const { return (1 << (width - 2 - fraction_bits)) - 1; }
  [[nodiscard]] unsigned magnitude_mask() const { return (1U << (width - 1)) - 1; }
  /// The least magnitude that is not finite.
  [[nodiscard]] unsigned overflow() const {
    return has_infinity ? magnitude_mask() >> fraction_bits << fraction_bits : magnitude_mask();
  }

  [[nodiscard]] unsigned bits(double value) const {
    const unsigned sign = std::signbit(value) ? magnitude_mask() + 1 : 0;
    if (!std::isfinite(value)) {
      return std::isnan(value) ? magnitude_mask() : sign | overflow();
    }
    const int exponent = std::max(std::ilogb(value), 1 - bias());
    // Its leading one, and any carry from rounding, add to the exponent's field.
    const double digits = std::nearbyint(std::ldexp(std::abs(value), fraction_bits - exponent));
    const auto field = static_cast<unsigned>(exponent + bias() - 1) << fraction_bits;
    return sign | std::min(field + static_cast<unsigned>(digits), overflow());
  }

  [[nodiscard]] double value(unsigned bits) const {
    const unsigned magnitude = bits & magnitude_mask();
    const unsigned field = std::max(magnitude >> fraction_bits, 1U);
    double size = std::ldexp(magnitude - ((field - 1) << fraction_bits),
                             static_cast<int>(field) - bias() - fraction_bits);
    if (magnitude >= overflow()) {
      size = has_infinity && magnitude == overflow() ? HUGE_VAL : std::nan("");
    }
    return bits != magnitude ? -size : size;
  }
};

ShortFloat short_float(const ElementType& type) {
  switch (type.scalar) {
    case GRIDTUNE_F8_E4M3:
      return {8, 3, false};
    case GRIDTUNE_F8_E5M2:
      return {8, 2};
    case GRIDTUNE_F16:
      return {16, 10};
    default:
      return {16, 7};
  }
}

/// Rounding is fine, but not from a finite number to infinity, or from any number to a NaN.
std::optional<std::uint64_t> real_bits(const ElementType& type, double real) {
  if (type.scalar_bytes == 8) {
    return std::bit_cast<std::uint64_t>(real);
  }
  const bool is_short = type.scalar_bytes < 4;
  const std::uint32_t bits = is_short ? short_float(type).bits(real)
                                      : std::bit_cast<std::uint32_t>(static_cast<float>(real));
  const double rounded = is_short ? short_float(type).value(bits) : std::bit_cast<float>(bits);
  const bool fits = std::isfinite(rounded) || rounded == real || std::isnan(real);
  return fits ? std::optional<std::uint64_t>{bits} : std::nullopt;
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
  for (const auto& [alias, usual] : vector_aliases) {
    name = name == alias ? usual : name;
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
  if (type.scalar_bytes < 4) {
    return short_float(type).value(static_cast<unsigned>(bits));
  }
  return type.scalar_bytes == 4 ? double{std::bit_cast<float>(static_cast<std::uint32_t>(bits))}
                                : std::bit_cast<double>(bits);
}

}  // namespace gridtune
