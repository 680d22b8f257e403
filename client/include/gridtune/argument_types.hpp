// Compares the C++ type of an argument with the type that a manifest declares. It needs none of
// CUDA's headers. A type that it does not know is judged by its size alone.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <string>
#include <string_view>
#include <type_traits>

#include <gridtune/gridtune.h>

struct __half;
struct __half2;
struct __nv_bfloat16;
struct __nv_bfloat162;

namespace gridtune::detail {

/// The integers come first: by size, and signed before unsigned.
enum class Scalar : std::uint8_t {
  int8,
  uint8,
  int16,
  uint16,
  int32,
  uint32,
  int64,
  uint64,
  half,
  bfloat16,
  float32,
  float64,
  unknown
};

struct ScalarNames {
  std::string_view alone;
  std::string_view in_vector;
};

/// By `Scalar`.
inline constexpr std::array<ScalarNames, 12> scalar_names{{
    {"int8", "char"},
    {"uint8", "uchar"},
    {"int16", "short"},
    {"uint16", "ushort"},
    {"int32", "int"},
    {"uint32", "uint"},
    {"int64", "longlong"},
    {"uint64", "ulonglong"},
    {"half", "half"},
    {"bfloat16", "bfloat16"},
    {"float", "float"},
    {"double", "double"},
}};

constexpr bool is_integer(Scalar scalar) { return scalar < Scalar::half; }

/// Whether a table's name for a type is that of a vector of `scalar`.
constexpr bool names_vector_of(std::string_view name, Scalar scalar) {
  const std::string_view stem = scalar_names[static_cast<std::size_t>(scalar)].in_vector;
  if (name.substr(0, stem.size()) != stem) {
    return false;
  }
  const std::string_view lanes = name.substr(stem.size());
  return lanes == "2" || lanes == "3" || lanes == "4" ||
         (!is_integer(scalar) && (lanes == "8" || lanes == "16"));
}

constexpr bool names(std::string_view name, Scalar scalar) {
  return name == scalar_names[static_cast<std::size_t>(scalar)].alone;
}

template <class T, class... Others>
inline constexpr bool is_any_of = (std::is_same_v<T, Others> || ...);

/// The digits of a floating-point type of two bytes, such as PyTorch's, Eigen's or CUTLASS's.
template <class T, class = void>
inline constexpr int short_float_digits = 0;
template <class T>
inline constexpr int
    short_float_digits<T, std::enable_if_t<sizeof(T) == 2 && !std::is_array_v<T>>> =
        std::numeric_limits<T>::is_integer ? 0 : std::numeric_limits<T>::digits;

// The compiler's own, which have no numeric_limits before C++23.
#if defined(__FLT16_MAX__) && !defined(__CUDACC__) && \
    (defined(__clang__) || __GNUC__ >= 13 || defined(__x86_64__))
template <>
inline constexpr int short_float_digits<_Float16> = 11;
#endif
#if defined(__BFLT16_MAX__) && !defined(__CUDACC__)
template <>
inline constexpr int short_float_digits<__bf16> = 8;
#endif

/// The type of each lane of a vector that is built like CUDA's, or of a std::array; otherwise void.
template <class T, class = void>
struct Executor {
  using Type = void;
};
template <class T>
struct Executor<T, std::enable_if_t<std::is_same_v<decltype(T::x), decltype(T::y)> &&
                                    sizeof(T) == 2 * sizeof(T::x)>> {
  using Type = decltype(T::x);
};
template <class T>
struct Executor<T, std::enable_if_t<std::is_same_v<decltype(T::x), decltype(T::y)> &&
                                    std::is_same_v<decltype(T::x), decltype(T::z)> &&
                                    sizeof(T) == 3 * sizeof(T::x)>> {
  using Type = decltype(T::x);
};
template <class T>
struct Executor<T, std::enable_if_t<std::is_same_v<decltype(T::x), decltype(T::y)> &&
                                    std::is_same_v<decltype(T::x), decltype(T::z)> &&
                                    std::is_same_v<decltype(T::x), decltype(T::w)> &&
                                    sizeof(T) == 4 * sizeof(T::x)>> {
  using Type = decltype(T::x);
};
template <class T, std::size_t count>
struct Executor<std::array<T, count>> {
  using Type = T;
};
template <class T, std::size_t count>
struct Executor<T[count]> {
  using Type = T;
};

/// What a value of type T consists of.
template <class Qualified>
constexpr Scalar scalar_of() {
  using T = std::remove_cv_t<Qualified>;
  if constexpr (is_any_of<T, __half, __half2>) {
    return Scalar::half;
  } else if constexpr (is_any_of<T, __nv_bfloat16, __nv_bfloat162>) {
    return Scalar::bfloat16;
  } else if constexpr (is_any_of<T, float, double>) {
    return std::is_same_v<T, float> ? Scalar::float32 : Scalar::float64;
  } else if constexpr (std::is_enum_v<T>) {
    return scalar_of<std::underlying_type_t<T>>();
  } else if constexpr (std::is_integral_v<T>) {
    constexpr int width = (sizeof(T) > 1) + (sizeof(T) > 2) + (sizeof(T) > 4);
    return sizeof(T) > 8 ? Scalar::unknown
                         : static_cast<Scalar>((2 * width) + (std::is_signed_v<T> ? 0 : 1));
  } else if constexpr (std::is_void_v<T> || std::is_function_v<T>) {
    return Scalar::unknown;
  } else if constexpr (short_float_digits<T> == 11 || short_float_digits<T> == 8) {
    return short_float_digits<T> == 11 ? Scalar::half : Scalar::bfloat16;
  } else {
    return scalar_of<typename Executor<T>::Type>();
  }
}

/// Memory of the right scalars suits however they are grouped. So does memory of no type: void,
/// char or std::byte. A program that has no type for 8-bit or 16-bit floats holds their bits as
/// uint8_t or uint16_t.
template <class Qualified>
constexpr bool suits_pointer_to(std::string_view element) {
  using T = std::remove_cv_t<Qualified>;
  constexpr Scalar own = scalar_of<T>();
  const auto consists_of = [element](Scalar scalar) {
    return names(element, scalar) || names_vector_of(element, scalar);
  };
  return own == Scalar::unknown || is_any_of<T, char, std::byte> || consists_of(own) ||
         (std::is_same_v<T, bool> && consists_of(Scalar::int8)) ||
         (own == Scalar::uint8 && element.substr(0, 7) == "float8_") ||
         (own == Scalar::uint16 && (consists_of(Scalar::half) || consists_of(Scalar::bfloat16)));
}

/// An integer of the other signedness suits if its bits mean the same in both types.
template <class T>
constexpr bool suits_integer(std::string_view type, const T& value) {
  constexpr Scalar own = scalar_of<T>();
  constexpr auto other = static_cast<Scalar>(static_cast<unsigned>(own) ^ 1U);
  const bool has_top_bit = ((static_cast<std::uint64_t>(value) >> ((8 * sizeof(T)) - 1)) & 1U) != 0;
  return names(type, own) || (names(type, other) && !has_top_bit);
}

template <class T>
constexpr bool suits(const gridtune_argument& declared, [[maybe_unused]] const T& value) {
  constexpr Scalar own = scalar_of<T>();
  const std::string_view type = declared.type;
  const bool is_pointer = std::is_pointer_v<T> || std::is_null_pointer_v<T>;
  // NOLINTNEXTLINE(bugprone-sizeof-expression): a pointer is passed as itself
  if (sizeof(T) != declared.bytes || is_pointer != (type.back() == '*')) {
    return false;
  }
  if constexpr (std::is_pointer_v<T>) {
    return suits_pointer_to<std::remove_pointer_t<T>>(type.substr(0, type.size() - 1));
  } else if constexpr (own == Scalar::unknown) {
    return true;
  } else if constexpr (std::is_integral_v<T> || std::is_enum_v<T>) {
    return type == "struct" || suits_integer(type, value);
  } else {
    const bool is_bits = own == Scalar::uint16 && (names_vector_of(type, Scalar::half) ||
                                                   names_vector_of(type, Scalar::bfloat16));
    return (type == "struct" && !std::is_floating_point_v<T>) || names(type, own) ||
           names_vector_of(type, own) || is_bits;
  }
}

/// The end of the message that refuses `value`.
template <class T>
std::string what_it_is([[maybe_unused]] const T& value) {
  constexpr Scalar own = scalar_of<std::remove_pointer_t<T>>();
  if constexpr (own == Scalar::unknown) {
    return {};
  } else {
    const std::string name{scalar_names[static_cast<std::size_t>(own)].alone};
    if constexpr (std::is_integral_v<T>) {
      return ", but it is the " + name + " " + std::to_string(value);
    } else {
      return (std::is_pointer_v<T> ? ", but it points to " : ", but it holds ") + name;
    }
  }
}

}  // namespace gridtune::detail
