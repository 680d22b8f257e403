// What runs around the tuned kernel: finishing, set-up and reference kernels, and constants.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <iterator>
#include <tuple>
#include <type_traits>
#include <utility>

#include <gridtune/geometry.hpp>
#include <gridtune/plugin/arguments.hpp>

namespace gridtune {

namespace detail {

constexpr const char* kernel_of(gridtune_phase phase) {
  constexpr const char* names[] = {"the kernel", "the finishing kernel", "the set-up kernel",
                                   "the reference kernel"};
  return names[phase];
}

/// Declares launches of kernels that take `Parameters`.
template <gridtune_phase Phase, class... Parameters>
class Step {
 public:
  template <class... Arguments>
  static void declare(const void* function, const Launch& launch,
                      const std::tuple<Arguments...>& arguments) {
    static_assert(sizeof...(Arguments) == sizeof...(Parameters),
                  "gridtune: the number of arguments is not the kernel's number of parameters");
    if constexpr (sizeof...(Arguments) == sizeof...(Parameters)) {
      declare(function, launch, arguments, std::index_sequence_for<Parameters...>{});
    }
  }

 private:
  template <class... Arguments, std::size_t... I>
  static void declare(const void* function, const Launch& launch,
                      const std::tuple<Arguments...>& arguments, std::index_sequence<I...>) {
    if constexpr ((CheckArgument<I + 1, Parameters, Arguments, Phase>::converts && ...)) {
      (name_buffer(std::get<I>(arguments), I + 1), ...);
      Declaration::current().add_step([function, launch, arguments](const gridtune_host& host) {
        static_cast<void>(arguments);  // a kernel may have none
        submit(host, function, launch,
               convert_argument<Parameters>(std::get<I>(arguments), I + 1, kernel_of(Phase))...);
      });
    }
  }

  template <class Argument>
  static void name_buffer([[maybe_unused]] const Argument& argument,
                          [[maybe_unused]] std::size_t position) {
    if constexpr (Phase == GRIDTUNE_PHASE_MAIN && ArgumentTraits<Argument>::is_buffer) {
      Declaration::current().name_after_argument(argument.id(), position);
    }
  }

  static void submit(const gridtune_host& host, const void* function, const Launch& launch,
                     const Parameters&... values) {
    constexpr std::uint32_t count = sizeof...(Parameters);
    const std::array<const void*, count> pointers{static_cast<const void*>(&values)...};
    // NOLINTNEXTLINE(bugprone-sizeof-expression): a pointer's own size is what is passed
    const std::array<std::uint32_t, count> sizes{sizeof(Parameters)...};
    const gridtune_step step{sizeof(gridtune_step), Phase,       function, launch.to_c(), count,
                             pointers.data(),       sizes.data()};
    host.step(host.self, &step);
  }
};

template <gridtune_phase Phase, class... Parameters, class... Arguments>
void declare_step(void (*kernel)(Parameters...), const Launch& launch,
                  const Arguments&... arguments) {
  if (!launch.empty()) {
    Step<Phase, Parameters...>::declare(reinterpret_cast<const void*>(kernel), launch,
                                        std::make_tuple(arguments...));
  }
}

}  // namespace detail

/// A launch with a thread for each of `items`, for the kernels below.
inline Launch covering(std::uint64_t items, std::uint32_t threads = 256) {
  if (threads == 0 || items > std::uint64_t{INT32_MAX} * threads) {
    throw std::range_error("covering(): no grid of blocks of " + std::to_string(threads) +
                           " threads covers " + std::to_string(items) + " items");
  }
  return {static_cast<std::uint32_t>((items + threads - 1) / threads), threads};
}

/// Runs after the tuned kernel, and is timed and verified with it.
template <class... Parameters, class... Arguments>
void finish(void (*kernel)(Parameters...), const Launch& launch, const Arguments&... arguments) {
  detail::declare_step<GRIDTUNE_PHASE_FINISH>(kernel, launch, arguments...);
}

/// Runs once after the buffers are filled, to build structured inputs on the device.
template <class... Parameters, class... Arguments>
void setup(void (*kernel)(Parameters...), const Launch& launch, const Arguments&... arguments) {
  detail::declare_step<GRIDTUNE_PHASE_SETUP>(kernel, launch, arguments...);
}

/// Computes the right outputs, in place of the default launch.
template <class... Parameters, class... Arguments>
void reference(void (*kernel)(Parameters...), const Launch& launch, const Arguments&... arguments) {
  detail::declare_step<GRIDTUNE_PHASE_REFERENCE>(kernel, launch, arguments...);
}

/// Sets a `__constant__` or `__device__` variable to a value of its own type, or the start of such
/// an array to a contiguous range of its elements.
template <class Symbol, class Data = Symbol>
void constant(const Symbol& symbol, const Data& data) {
  const detail::Declaration& declaration = detail::Declaration::current();
  if constexpr (std::is_same_v<Data, Symbol>) {
    declaration.copy_to_symbol(&symbol, &data, sizeof(Symbol));
  } else if constexpr (std::is_array_v<Symbol>) {
    using Element = std::remove_all_extents_t<Symbol>;
    static_assert(std::is_same_v<decltype(std::data(data)), const Element*>,
                  "gridtune: constant() needs data with the array's element type");
    const std::uint64_t bytes = std::size(data) * sizeof(Element);
    if (bytes > sizeof(Symbol)) {
      throw std::length_error("constant(): " + std::to_string(bytes) +
                              " bytes do not fit a variable of " + std::to_string(sizeof(Symbol)));
    }
    declaration.copy_to_symbol(&symbol, std::data(data), bytes);
  } else {
    static_assert(std::is_convertible_v<Data, Symbol>,
                  "gridtune: constant() needs data of the variable's type");
    constant(symbol, detail::convert_argument<Symbol>(data, 2, "constant()"));
  }
}

}  // namespace gridtune
