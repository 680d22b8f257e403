// When two floats count as the same result. The GPU applies this rule to every element of an
// output, and the host to single ones.
//
// An element is judged on its own scale, whatever the rest of its buffer holds. That scale is its
// magnitude, unless it is a sum that cancels: the rounding errors in such a sum follow its terms,
// and not its value. The terms are out of sight, so their size is measured by nudging the inputs at
// random, and seeing how far the element moves.
#pragma once

#include <cmath>
#include <cstdint>
#include <cstring>

#ifdef __CUDACC__
#define GRIDTUNE_HOST_DEVICE __host__ __device__
#else
#define GRIDTUNE_HOST_DEVICE
#endif

namespace gridtune::worker {

/// A non-negative double without its low word: half the memory, with the same range and order.
using Magnitude = std::uint32_t;

GRIDTUNE_HOST_DEVICE inline Magnitude to_magnitude(double value) {
  std::uint64_t bits = 0;
  std::memcpy(&bits, &value, sizeof bits);
  return static_cast<Magnitude>(bits >> 32U);
}

GRIDTUNE_HOST_DEVICE inline double from_magnitude(Magnitude magnitude) {
  const std::uint64_t bits = std::uint64_t{magnitude} << 32U;
  double value = 0;
  std::memcpy(&value, &bits, sizeof value);
  return value;
}

/// The farthest that one element of the reference's output has moved. Zeros until it is measured.
struct Movement {
  /// With inputs nudged by a unit in the last place. This is the size of its rounding noise.
  Magnitude fine;
  /// With inputs nudged by up to `coarse_nudge` times their type's usual tolerance.
  Magnitude coarse;
};

inline constexpr double coarse_nudge = 6;

/// The error that rounding can explain in an element that has moved so.
GRIDTUNE_HOST_DEVICE inline double rounding_allowance(const Movement& movement) {
  // A chain of 65,536 additions is about this much noisier than a tree over the same terms.
  constexpr double noisier_order = 128;
  // A quarter is still five deviations of a sum whose partial sums were rounded to 16 bits. Being
  // below 1, it keeps a threshold that only a coarse nudge crosses from excusing its own jump.
  constexpr double share_of_coarse = 0.25;
  // A smooth function moves in proportion to the nudge. One that moves as far under either has a
  // race, or tests an input for equality with a sentinel, and that says nothing about rounding.
  constexpr double jump = 0.75;
  const double fine = from_magnitude(movement.fine);
  const double coarse = from_magnitude(movement.coarse);
  return fine > jump * coarse ? 0 : fmin(noisier_order * fine, share_of_coarse * coarse);
}

struct Tolerance {
  double absolute;
  double relative;
  double usual;        ///< the relative tolerance of the element's type, if none is declared
  double least_scale;  ///< so that values too small for full precision may differ in the last place
};

/// A NaN matches only a NaN, and an infinity only its own bits, which the caller has compared.
GRIDTUNE_HOST_DEVICE inline bool is_close(const Tolerance& tolerance, double actual,
                                          double expected, const Movement& movement) {
  if (!std::isfinite(expected)) {
    return std::isnan(expected) && std::isnan(actual);
  }
  const double scale = fmax(fmax(fabs(expected), tolerance.least_scale),
                            rounding_allowance(movement) / tolerance.usual);
  return fabs(actual - expected) <= tolerance.absolute + (tolerance.relative * scale);
}

}  // namespace gridtune::worker
