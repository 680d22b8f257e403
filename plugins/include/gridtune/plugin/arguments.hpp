// Checks a plugin's arguments against a kernel's parameters, and converts them.
#pragma once

#include <cmath>
#include <cstddef>
#include <limits>
#include <stdexcept>
#include <string>
#include <type_traits>

#include <gridtune/plugin/buffer.hpp>

namespace gridtune::detail {

template <class Argument>
struct ArgumentTraits {
  using Value = Argument;
  static constexpr bool is_buffer = false;
  static constexpr bool is_out = false;
};
template <class T, gridtune_role Role>
struct ArgumentTraits<Buffer<T, Role>> {
  using Value = T*;
  static constexpr bool is_buffer = true;
  static constexpr bool is_out = Role == GRIDTUNE_OUT;
};

/// A class, so that the compiler's note on a failure shows the position and both types.
template <std::size_t Position, class Parameter, class Argument, gridtune_phase Phase>
struct CheckArgument {
  using Value = typename ArgumentTraits<Argument>::Value;

  // C++ would turn a pointer into a bool, and cut a float down to an integer.
  static constexpr bool loses_meaning =
      std::is_integral_v<Parameter> &&
      (std::is_pointer_v<Value> || std::is_floating_point_v<Value>);
  static constexpr bool converts = std::is_convertible_v<Value, Parameter> && !loses_meaning;
  static_assert(converts, "gridtune: an argument does not have the type of the kernel's parameter");

  // The other phases may well read what the tuned kernel wrote.
  static_assert(Phase != GRIDTUNE_PHASE_MAIN || !ArgumentTraits<Argument>::is_out ||
                    !std::is_const_v<std::remove_pointer_t<Parameter>>,
                "gridtune: an out buffer is given to a const pointer, so the kernel would read "
                "poison; declare it with in<T>()");
};

template <class Parameter, class Argument>
bool fits(Argument value) {
  if constexpr (std::is_integral_v<Parameter>) {
    const auto converted = static_cast<Parameter>(value);
    return static_cast<Argument>(converted) == value &&
           (converted > Parameter{}) == (value > Argument{});
  } else if constexpr (std::is_floating_point_v<Argument>) {
    return !std::isfinite(value) || std::abs(value) <= std::numeric_limits<Parameter>::max();
  } else {
    return true;
  }
}

template <class Parameter>
std::string describe_number_type() {
  const char* kind = std::is_signed_v<Parameter> ? "signed integer" : "unsigned integer";
  return std::to_string(8 * sizeof(Parameter)) + "-bit " +
         (std::is_floating_point_v<Parameter> ? "float" : kind);
}

template <class Parameter, class Argument>
Parameter convert_argument(const Argument& argument, std::size_t position, const char* kernel) {
  if constexpr (std::is_arithmetic_v<Parameter> && std::is_arithmetic_v<Argument>) {
    if (!fits<Parameter>(argument)) {
      throw std::range_error("argument " + std::to_string(position) + " of " + kernel + " is " +
                             std::to_string(argument) + ", which does not fit its parameter (" +
                             describe_number_type<Parameter>() + ")");
    }
  }
  const typename ArgumentTraits<Argument>::Value& value = argument;
  return static_cast<Parameter>(value);
}

}  // namespace gridtune::detail
