// The Gaussian process over launches, and the parts that it shares with the one over parameters.
#pragma once

#include <algorithm>
#include <cstddef>
#include <span>
#include <vector>

namespace gridtune {

/// Adds `factor * term` to `sum`, as far as the shorter of the two goes.
template <class T>
void add_scaled(std::vector<T>& sum, const std::vector<T>& term, double factor) {
  const std::size_t length = std::min(sum.size(), term.size());
  const auto scale = static_cast<T>(factor);
  for (std::size_t i = 0; i < length; ++i) {
    sum[i] += scale * term[i];
  }
}

/// A Gaussian process's posterior at some candidates, whose prior variance is 1. With L the
/// Cholesky factor of the observations' covariance, and K their covariances with the candidates:
struct Posterior {
  std::vector<std::vector<float>> rows;  ///< inverse(L) K, as [observation][candidate]
  std::vector<float> variances;          ///< by candidate

  /// Adds an observation, given its row of K and its row of L, which ends with the diagonal.
  void observe(std::vector<float> row, std::span<const double> factor_row) {
    for (std::size_t j = 0; j < rows.size(); ++j) {
      add_scaled(row, rows[j], -factor_row[j]);
    }
    const auto pivot = static_cast<float>(factor_row.back());
    for (std::size_t i = 0; i < row.size(); ++i) {
      row[i] /= pivot;
      variances[i] -= row[i] * row[i];
    }
    rows.push_back(std::move(row));
  }
};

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
