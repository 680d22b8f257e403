#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <numeric>
#include <span>
#include <vector>

#include "daemon/tuning/launches/posterior.hpp"

namespace gridtune {

/// The lower factor L of a covariance matrix that grows by one row and column at a time.
class Cholesky {
 public:
  /// Adds a point. `covariances` starts with its covariances with all earlier points.
  void grow(std::span<const float> covariances, double variance) {
    std::vector<double> row = solve(covariances);
    const double rest = variance - std::inner_product(row.begin(), row.end(), row.begin(), 0.0);
    row.push_back(std::sqrt(std::max(rest, least_variance)));
    rows_.push_back(std::move(row));
  }

  [[nodiscard]] std::size_t size() const { return rows_.size(); }
  [[nodiscard]] const std::vector<double>& row(std::size_t i) const { return rows_[i]; }

  /// The x for which L x = b.
  template <class Numbers>
  [[nodiscard]] std::vector<double> solve(const Numbers& b) const {
    std::vector<double> x;
    x.reserve(rows_.size() + 1);
    for (const std::vector<double>& row : rows_) {
      x.push_back((b[x.size()] - std::transform_reduce(x.begin(), x.end(), row.begin(), 0.0)) /
                  row.back());
    }
    return x;
  }

  /// Returns the lower triangle of the covariance matrix's inverse.
  [[nodiscard]] std::vector<std::vector<double>> inverse() const {
    std::vector<std::vector<double>> of_factor;
    std::vector<std::vector<double>> whole;
    for (std::size_t i = 0; i < size(); ++i) {
      std::vector<double> next(i + 1);
      next[i] = 1 / rows_[i][i];
      for (std::size_t j = 0; j < i; ++j) {
        add_scaled(next, of_factor[j], -rows_[i][j] * next[i]);
      }
      whole.emplace_back(i + 1);
      for (std::size_t j = 0; j <= i; ++j) {
        add_scaled(whole[j], next, next[j]);
      }
      of_factor.push_back(std::move(next));
    }
    return whole;
  }

 private:
  static constexpr double least_variance = 1e-6;

  std::vector<std::vector<double>> rows_;
};

}  // namespace gridtune
