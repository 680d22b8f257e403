// Which of the ABI's scalar types a C++ type is made of.
#pragma once

#include <cstddef>
#include <type_traits>

#include <gridtune/plugin_abi.h>

// Declared, not included: most plugins need neither cuda_fp16.h nor cuda_bf16.h.
struct __half;
struct __nv_bfloat16;

namespace gridtune::detail {

template <class T>
inline constexpr bool is_scalar_element =
    (std::is_arithmetic_v<T> && sizeof(T) <= 8) || std::is_enum_v<T> || std::is_same_v<T, __half> ||
    std::is_same_v<T, __nv_bfloat16>;

template <class T>
constexpr gridtune_type scalar_type() {
  if constexpr (std::is_enum_v<T>) {
    return scalar_type<std::underlying_type_t<T>>();
  } else if constexpr (std::is_same_v<T, __half>) {
    return GRIDTUNE_F16;
  } else if constexpr (std::is_same_v<T, __nv_bfloat16>) {
    return GRIDTUNE_BF16;
  } else if constexpr (std::is_floating_point_v<T>) {
    return sizeof(T) == 4 ? GRIDTUNE_F32 : GRIDTUNE_F64;
  } else if constexpr (sizeof(T) == 1) {
    return std::is_signed_v<T> ? GRIDTUNE_I8 : GRIDTUNE_U8;
  } else if constexpr (sizeof(T) == 2) {
    return std::is_signed_v<T> ? GRIDTUNE_I16 : GRIDTUNE_U16;
  } else if constexpr (sizeof(T) == 4) {
    return std::is_signed_v<T> ? GRIDTUNE_I32 : GRIDTUNE_U32;
  } else {
    return std::is_signed_v<T> ? GRIDTUNE_I64 : GRIDTUNE_U64;
  }
}

template <class T>
using MemberX = decltype(T::x);
template <class T>
using MemberY = decltype(T::y);
template <class T>
using MemberZ = decltype(T::z);
template <class T>
using MemberW = decltype(T::w);

/// The member's bytes if `T` has it, with the type of `T::x`; otherwise 0.
template <template <class> class Member, class T, class = void>
inline constexpr std::size_t lane_bytes = 0;
template <template <class> class Member, class T>
inline constexpr std::size_t
    lane_bytes<Member, T, std::enable_if_t<std::is_same_v<Member<T>, MemberX<T>>>> =
        sizeof(Member<T>);

/// CUDA's vector types are known by their shape, nothing but x, y, z and w of one type, because
/// their names change between toolkits.
template <class T>
inline constexpr bool is_vector_element =
    sizeof(T) == lane_bytes<MemberX, T> + lane_bytes<MemberY, T> + lane_bytes<MemberZ, T> +
                     lane_bytes<MemberW, T>;

/// `type` is the scalar that `T` is made of, or void if only the author can tell.
template <class T, class = void>
struct ScalarOf {
  using type = std::conditional_t<is_scalar_element<T>, T, void>;
};
template <class T>
struct ScalarOf<T, std::enable_if_t<!is_scalar_element<T> && is_vector_element<T>>>
    : ScalarOf<MemberX<T>> {};

}  // namespace gridtune::detail
