// Predicts the scores of candidate configurations from the measured ones: a Gaussian process's
// posterior, kept up to date as either set grows.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "client/model/parameter_space.hpp"
#include "daemon/tuning/variants/cholesky.hpp"

namespace gridtune {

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
