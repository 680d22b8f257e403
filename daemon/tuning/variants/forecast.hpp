// Predicts the scores of candidate configurations from the measured ones: a Gaussian process's
// posterior, kept up to date as either set grows.
#pragma once

#include <span>
#include <vector>

#include "daemon/tuning/variants/cholesky.hpp"
#include "daemon/tuning/variants/covariance.hpp"

namespace gridtune {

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
