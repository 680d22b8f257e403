// Dynamic shared bytes as a polynomial: `4 * (block_x + 2) * (block_y + 2)`.
//
// A formula is data rather than a callback so that the daemon, which runs no plugin code, and
// clients in any language can evaluate it and tell when it has changed.
#pragma once

#include <cstdint>
#include <stdexcept>

#include <gridtune/geometry.hpp>

namespace gridtune {

class Formula {
 public:
  constexpr Formula(std::uint64_t constant = 0) { add(constant, gridtune_term{}); }

  static constexpr Formula variable(gridtune_variable which) {
    gridtune_term term{};
    term.powers[which] = 1;
    Formula formula;
    formula.add(1, term);
    return formula;
  }

  [[nodiscard]] constexpr const gridtune_term& term(int index) const { return terms_[index]; }

  friend constexpr Formula operator+(Formula sum, const Formula& other) {
    for (const gridtune_term& term : other.terms_) {
      sum.add(term.factor, term);
    }
    return sum;
  }

  friend constexpr Formula operator*(const Formula& left, const Formula& right) {
    Formula product;
    for (const gridtune_term& a : left.terms_) {
      for (gridtune_term b : right.terms_) {
        for (int v = 0; v < GRIDTUNE_VARIABLES; ++v) {
          b.powers[v] = static_cast<std::uint8_t>(a.powers[v] + b.powers[v]);
        }
        product.add(std::uint64_t{a.factor} * b.factor, b);
      }
    }
    return product;
  }

 private:
  static constexpr bool same_powers(const gridtune_term& a, const gridtune_term& b) {
    for (int v = 0; v < GRIDTUNE_VARIABLES; ++v) {
      if (a.powers[v] != b.powers[v]) {
        return false;
      }
    }
    return true;
  }

  constexpr void add(std::uint64_t factor, gridtune_term shape) {
    if (factor == 0) {
      return;
    }
    for (gridtune_term& term : terms_) {
      if ((term.factor == 0 || same_powers(term, shape)) && factor <= UINT32_MAX - term.factor) {
        shape.factor = term.factor + static_cast<std::uint32_t>(factor);
        term = shape;
        return;
      }
    }
    throw std::length_error("a shared-memory formula has at most 16 terms, each below 2^32");
  }

  gridtune_term terms_[GRIDTUNE_MAX_TERMS]{};
};

inline constexpr Formula block_x = Formula::variable(GRIDTUNE_BLOCK_X);
inline constexpr Formula block_y = Formula::variable(GRIDTUNE_BLOCK_Y);
inline constexpr Formula block_z = Formula::variable(GRIDTUNE_BLOCK_Z);
inline constexpr Formula block_threads = block_x * block_y * block_z;
inline constexpr Formula block_warps = Formula::variable(GRIDTUNE_BLOCK_WARPS);
inline constexpr Formula size_x = Formula::variable(GRIDTUNE_SIZE_X);
inline constexpr Formula size_y = Formula::variable(GRIDTUNE_SIZE_Y);
inline constexpr Formula size_z = Formula::variable(GRIDTUNE_SIZE_Z);

/// The contract's dynamic shared bytes. Anything from 2^32-1 up is given as 2^32-1.
constexpr std::uint32_t shared_bytes(const gridtune_contract& contract, Dim3 block, Size size) {
  constexpr auto saturate = [](std::uint64_t n) { return n < UINT32_MAX ? n : UINT32_MAX; };
  const std::uint64_t warps = (block.volume() + warp_size - 1) / warp_size;
  const std::uint64_t values[] = {block.x, block.y, block.z, warps, size.x, size.y, size.z};
  std::uint64_t sum = 0;
  for (const gridtune_term& term : contract.shared_terms) {
    if (term.factor == 0) {
      break;
    }
    std::uint64_t product = term.factor;
    for (int v = 0; v < GRIDTUNE_VARIABLES; ++v) {
      for (int power = 0; power < term.powers[v]; ++power) {
        product = saturate(product * saturate(values[v]));
      }
    }
    sum += product;
  }
  return static_cast<std::uint32_t>(saturate(sum));
}

constexpr bool shared_bytes_depend_on_size(const gridtune_contract& contract) {
  int powers = 0;
  for (const gridtune_term& term : contract.shared_terms) {
    powers +=
        term.powers[GRIDTUNE_SIZE_X] + term.powers[GRIDTUNE_SIZE_Y] + term.powers[GRIDTUNE_SIZE_Z];
  }
  return powers > 0;
}

}  // namespace gridtune
