// When two floats count as the same result. The GPU applies this rule to every element of an
// output, and the host to single ones.
//
// An element is judged on its own scale, whatever the rest of its buffer holds. That scale is its
// magnitude, unless it is a sum that cancels: the rounding errors in such a sum follow its terms,
// and not its value. The terms are out of sight, so their size is measured by nudging the inputs at
// random, and seeing how far the reference's element moves.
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

/// The top 16 bits of a non-negative double: its whole range and order, and up to 6% less.
using Magnitude = std::uint16_t;

GRIDTUNE_HOST_DEVICE inline Magnitude to_magnitude(double value) {
  std::uint64_t bits = 0;
  std::memcpy(&bits, &value, sizeof bits);
  return static_cast<Magnitude>(bits >> 48U);
}

GRIDTUNE_HOST_DEVICE inline double from_magnitude(Magnitude magnitude) {
  const std::uint64_t bits = std::uint64_t{magnitude} << 48U;
  double value = 0;
  std::memcpy(&value, &bits, sizeof value);
  return value;
}

/// How one element responds to nudges of some inputs, at the most.
struct Response {
  /// The error that rounding those inputs, or their partial sums, could cause.
  Magnitude sensitivity;
  /// The reference's own rounding errors: f(x + d) + f(x - d) - 2 f(x) for a d of one unit in
  /// the last place, in which the smooth part of the response cancels.
  Magnitude noise;
};

/// What is known of one element of the reference's output. Zeros until it is measured.
struct Movement {
  Magnitude run_to_run;  ///< with no nudge at all
  Response to_ordinary;
  /// To whole numbers and a buffer's extremes. Code may test those as flags or sentinels.
  Response to_special;
};

struct Tolerance {
  double absolute;
  double relative;
  double usual;        ///< the relative tolerance of the element's type, if none is declared
  double least_scale;  ///< so that values too small for full precision may differ in the last place
  /// The part of the tolerance that remains for an element that is updated in place by next to
  /// nothing. All of it would hide a wrong update.
  double least_share;
  /// A result that varies from run to run by over this many times its sensitivity has a race.
  double race_ratio;
};

enum class Agreement : std::uint8_t {
  close,
  noisy,      ///< The reference's own rounding errors are as large. See `is_systematic`.
  plausible,  ///< Rounding could explain the error, though the reference shows no such noise.
  apart,
};

/// A NaN matches only a NaN, and an infinity only its own bits, which the caller has compared.
/// `before` is what the element held before the launch.
GRIDTUNE_HOST_DEVICE inline Agreement agreement(const Tolerance& tolerance, double actual,
                                                double expected, double before,
                                                const Movement& movement) {
  if (!std::isfinite(expected)) {
    return std::isnan(expected) && std::isnan(actual) ? Agreement::close : Agreement::apart;
  }
  const double magnitude = fmax(fabs(expected), tolerance.least_scale);
  const double own = tolerance.usual * magnitude;
  const double share = fmin(1.0, tolerance.least_share + (fabs(expected - before) / magnitude));
  const auto is_within = [&](double allowed) {
    return fabs(actual - expected) <=
           tolerance.absolute + (allowed * (tolerance.relative / tolerance.usual));
  };
  if (is_within(share * own)) {
    return Agreement::close;
  }

  double sensitivity = from_magnitude(movement.to_ordinary.sensitivity);
  double noise = from_magnitude(movement.to_ordinary.noise);
  // A test for a sentinel jumps as far under the least nudge as under any other.
  if (const Response& special = movement.to_special;
      2 * from_magnitude(special.noise) <= from_magnitude(special.sensitivity)) {
    sensitivity = fmax(sensitivity, from_magnitude(special.sensitivity));
    noise = fmax(noise, from_magnitude(special.noise));
  }
  // The order of atomic additions changes a result by far less than a race does.
  const double run_to_run = from_magnitude(movement.run_to_run);
  if (run_to_run > fmax(tolerance.race_ratio * sensitivity, 2 * own)) {
    return Agreement::apart;
  }
  // In a 16-bit type, a noise of a few units is just the rounding of the result itself.
  const bool is_noisy = tolerance.usual < 1e-3 || 4 * noise >= magnitude;
  if (is_within(3 * run_to_run) || (is_noisy && is_within(fmin(16 * noise, sensitivity)))) {
    return Agreement::noisy;
  }
  return is_within(share * sensitivity) ? Agreement::plausible : Agreement::apart;
}

/// Counts of a buffer's elements that differ from the expected ones.
struct Deviations {
  unsigned long long differing;  ///< in any bit, even within the tolerance
  unsigned long long plausible;
  /// Noisy and plausible elements, by the sign of their relative error.
  unsigned long long shrunk;
  unsigned long long grown;
};

/// Whether errors that rounding would explain one by one are a mistake when taken together.
GRIDTUNE_HOST_DEVICE inline bool is_systematic(const Deviations& found) {
  constexpr unsigned long long least_sample = 32;
  // Sums that cancel by chance are few among those that differ in some bit, whereas a mistake in a
  // steep function, or in one of inputs far from zero, is plausible in nearly all.
  const bool are_many =
      found.plausible >= least_sample && 3 * found.plausible > 2 * found.differing;
  // A wrong factor moves all elements one way. Rounding shrinks half of them, or three quarters
  // where the expected values are nothing but noise.
  const unsigned long long excused = found.shrunk + found.grown;
  return are_many ||
         (excused >= least_sample && (16 * found.shrunk < excused || 16 * found.grown < excused));
}

}  // namespace gridtune::worker
