// Predicts the scores of candidate configurations from the measured ones: a Gaussian process's
// posterior, kept up to date as either set grows.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <numeric>
#include <span>
#include <vector>

#include "client/model/parameter_space.hpp"
#include "daemon/tuning/launches/surrogate.hpp"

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

/// Configurations as `[feature][configuration]`. Two differ in a feature by their distance, up
/// to 1.
using Features = std::vector<std::vector<float>>;

/// How alike two configurations perform is the covariance of the process: the exponential of a
/// weighted sum of their differences. The weights are learnt from measurements.
class Covariance {
 public:
  explicit Covariance(const ParameterSpace& space);

  void append(Features& features, const Configuration& configuration) const;
  /// Returns the covariance of configuration `index` of `one` with each of `many`.
  [[nodiscard]] std::vector<float> between(const Features& one, std::size_t index,
                                           const Features& many) const;
  /// The share of the scores' variance that the features do not explain.
  [[nodiscard]] double noise() const;

  /// Fits the weights so that `scores`, which have mean 0, become more likely.
  void learn(const Features& measured, std::span<const double> scores);

 private:
  struct Feature {
    std::size_t parameter = 0;
    std::vector<float> of_value;
  };

  [[nodiscard]] std::vector<double> gradient(const Features& measured,
                                             std::span<const double> scores) const;

  std::vector<Feature> features_;
  std::vector<double> log_weights_;  // one for each feature, and then the noise's
  std::vector<double> expected_;     // the prior means of those
};

class Forecast {
 public:
  /// `covariance` outlives this, and does not learn meanwhile.
  explicit Forecast(const Covariance& covariance) : covariance_(&covariance) {}

  void add_candidate(const Configuration& configuration);
  void add_measured(const Configuration& configuration);

  /// How far each candidate is expected to pass the best of `scores`, which belong to the measured
  /// configurations and have mean 0.
  [[nodiscard]] std::vector<double> expected_improvement(std::span<const double> scores) const;

 private:
  const Covariance* covariance_;
  Features candidates_;
  Features measured_;
  Cholesky factor_;
  Posterior posterior_;
};

}  // namespace gridtune
