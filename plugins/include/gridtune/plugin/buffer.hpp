// Device buffers as a plugin declares them: `in<float>(n).named("x").uniform(-1, 1)`.
#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <utility>

#include <gridtune/plugin/declaration.hpp>
#include <gridtune/plugin/element.hpp>

namespace gridtune {

/// A name for a buffer that the worker owns; copies name the same buffer. It is valid inside the
/// call of `arguments` that declared it. Modifiers must come before its pointer is first taken.
template <class T, gridtune_role Role = GRIDTUNE_INOUT>
class Buffer {
  static_assert(!std::is_const_v<T>, "gridtune: write in<T>, not in<const T>");

 public:
  explicit Buffer(std::uint64_t count)
      : id_(detail::Declaration::current().add_buffer(Role, count)) {
    using Scalar = typename detail::ScalarOf<T>::type;
    if constexpr (std::is_void_v<Scalar>) {
      made_of<unsigned char>();
      modify("made_of").opaque = true;
    } else {
      made_of<Scalar>();
    }
    if constexpr (alignof(T) > usual_alignment) {
      aligned(alignof(T));
    }
    if constexpr (std::is_same_v<Scalar, bool> && (Role == GRIDTUNE_IN || Role == GRIDTUNE_INOUT)) {
      uniform(0, 2);
    }
  }

  /// What messages and `Results` call it.
  Buffer named(std::string name) const {
    modify("named").name = std::move(name);
    return *this;
  }

  /// Random scalars in [low, high).
  Buffer uniform(double low, double high) const {
    if (!(low < high)) {
      throw std::invalid_argument(modify("uniform").label() + ": uniform() needs low < high");
    }
    return fill("uniform", GRIDTUNE_FILL_UNIFORM, low, high);
  }
  Buffer constant(double value) const { return fill("constant", GRIDTUNE_FILL_CONSTANT, value); }
  Buffer zeroed() const { return fill("zeroed", GRIDTUNE_FILL_CONSTANT); }
  Buffer sequence(double first = 0, double step = 1) const {
    return fill("sequence", GRIDTUNE_FILL_SEQUENCE, first, step);
  }

  /// Values from the host: `T generator(std::uint64_t index)`, or all of them at once from
  /// `void generator(T* values, std::uint64_t count)`. It may capture locals by reference.
  template <class Generator>
  Buffer generate(Generator&& generator) const {
    const std::uint64_t count = modify("generate").elements;
    if (auto* values = static_cast<T*>(detail::Declaration::current().values_wanted(id_))) {
      if constexpr (std::is_invocable_v<Generator&, T*, std::uint64_t>) {
        generator(values, count);
      } else {
        static_assert(std::is_invocable_v<Generator&, std::uint64_t>,
                      "gridtune: a generator takes (std::uint64_t index) and returns a T, or "
                      "takes (T* values, std::uint64_t count)");
        for (std::uint64_t i = 0; i < count; ++i) {
          values[i] = static_cast<T>(generator(i));
        }
      }
    }
    return fill("generate", GRIDTUNE_FILL_HOST);
  }

  /// The alignment that the kernel may assume, if it is not 32 bytes.
  Buffer aligned(std::uint32_t bytes) const {
    detail::DeclaredBuffer& buffer = modify("aligned");
    if (bytes < alignof(T) || (bytes & (bytes - 1)) != 0) {
      throw std::invalid_argument(buffer.label() + ": aligned() needs a power of two, at least " +
                                  std::to_string(alignof(T)));
    }
    buffer.abi.alignment = bytes;
    return *this;
  }

  /// Fills and compares a struct as so many scalars of one type, rather than as bytes.
  template <class Scalar>
  Buffer made_of() const {
    static_assert(detail::is_scalar_element<Scalar> && sizeof(T) % sizeof(Scalar) == 0,
                  "gridtune: made_of<Scalar>() needs a scalar type whose size divides T's");
    detail::DeclaredBuffer& buffer = modify("made_of");
    if (buffer.elements > INT64_MAX / sizeof(T)) {
      throw std::length_error(buffer.label() + ": its length is negative or too large");
    }
    buffer.abi.type = detail::scalar_type<Scalar>();
    buffer.abi.count = buffer.elements * sizeof(T) / sizeof(Scalar);
    buffer.opaque = false;
    return *this;
  }

  /// A launch's time depends on what the last one left here, as in an in-place sort.
  Buffer restore_each_launch() const {
    modify("restore_each_launch").abi.restore_each_launch = 1;
    return *this;
  }

  /// The device address, for a struct's member or an offset. The host cannot read through it.
  [[nodiscard]] T* data() const {
    return reinterpret_cast<T*>(detail::Declaration::current().address(id_));
  }
  operator T*() const { return data(); }

  [[nodiscard]] std::uint32_t id() const { return id_; }

 private:
  static constexpr std::size_t usual_alignment = 32;  // see gridtune_buffer

  detail::DeclaredBuffer& modify(const char* modifier) const {
    return detail::Declaration::current().modify(id_, modifier);
  }

  Buffer fill(const char* modifier, gridtune_fill how, double low = 0, double high = 0) const {
    static_assert(Role != GRIDTUNE_OUT,
                  "gridtune: an out buffer is poisoned, not filled; declare it inout");
    gridtune_buffer& abi = modify(modifier).abi;
    abi.fill = how;
    abi.low = low;
    abi.high = high;
    return *this;
  }

  std::uint32_t id_;
};

/// Filled, and checked to be unchanged.
template <class T>
Buffer<T, GRIDTUNE_IN> in(std::uint64_t count) {
  return Buffer<T, GRIDTUNE_IN>{count};
}

/// Poisoned before the launch, and compared after it.
template <class T>
Buffer<T, GRIDTUNE_OUT> out(std::uint64_t count) {
  return Buffer<T, GRIDTUNE_OUT>{count};
}

/// Filled before the launch, and compared after it.
template <class T>
Buffer<T, GRIDTUNE_INOUT> inout(std::uint64_t count) {
  return Buffer<T, GRIDTUNE_INOUT>{count};
}

/// Never compared. Only its length may depend on the launch.
template <class T>
Buffer<T, GRIDTUNE_SCRATCH> scratch(std::uint64_t count) {
  return Buffer<T, GRIDTUNE_SCRATCH>{count};
}

}  // namespace gridtune
