// What the Gaussian processes over launches and over parameters have in common.
#pragma once

#include <algorithm>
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

}  // namespace gridtune
