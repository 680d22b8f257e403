#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "daemon/tuning/launches/posterior.hpp"

namespace gridtune {

/// Guesses which untimed candidates are worth timing: a Gaussian process over a fixed set of
/// points, extended by one row of its Cholesky factor for each point taken.
class Surrogate {
 public:
  /// `features[f][i]` is feature f of point i, scaled so that times differ at a distance of 1.
  explicit Surrogate(std::vector<std::vector<float>> features);

  /// Marks a point as timed, or about to be.
  void take(std::size_t point);
  [[nodiscard]] const std::vector<std::size_t>& taken() const { return taken_; }

  /// Takes and returns up to `count` more points. `times` belong to `taken()`, with infinity for a
  /// failure. Each point taken lowers the variance around it, which spreads out a batch.
  std::vector<std::size_t> propose(std::span<const double> times, std::size_t count);

 private:
  [[nodiscard]] std::vector<float> predict(std::span<const double> times) const;

  std::vector<std::vector<float>> features_;
  std::vector<std::size_t> taken_;
  std::vector<bool> is_taken_;
  Posterior posterior_;
  std::vector<float> pivots_;  // the diagonal of the Cholesky factor
};

}  // namespace gridtune
