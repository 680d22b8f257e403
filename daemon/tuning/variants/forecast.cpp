#include "daemon/tuning/variants/forecast.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numbers>

namespace gridtune {
namespace {

constexpr double expected_weight = 0.25;
constexpr double expected_noise = 0.02;
/// The prior variance of a weight's logarithm.
constexpr double prior_variance = 1.5;
constexpr int learning_steps = 12;
constexpr double first_step = 0.4;

float difference(float a, float b) { return std::min(std::abs(a - b), 1.F); }

/// A parameter's features: which value it has; where that lies among the others; and, since
/// hardware cares, whether it is a power of two.
std::vector<std::vector<float>> parameter_features(const Parameter& parameter) {
  const std::size_t count = parameter.values.size();
  std::vector<float> identity;
  std::vector<float> place;
  std::vector<float> power_of_two;
  for (const ParameterValue& value : parameter.values) {
    const auto* whole = std::get_if<std::int64_t>(&value);
    identity.push_back(static_cast<float>(identity.size()));
    place.push_back(std::holds_alternative<std::string>(value)
                        ? 0
                        : identity.back() / static_cast<float>(count));
    power_of_two.push_back(
        whole != nullptr && std::has_single_bit(static_cast<std::uint64_t>(*whole)) ? 1 : 0);
  }
  std::vector<std::vector<float>> features{identity};
  if (count > 2) {
    features.push_back(place);
    features.push_back(power_of_two);
  }
  std::erase_if(features, [](const std::vector<float>& feature) {
    return std::ranges::adjacent_find(feature, std::not_equal_to{}) == feature.end();
  });
  return features;
}

}  // namespace

Covariance::Covariance(const ParameterSpace& space) {
  for (std::size_t i = 0; i < space.parameters.size(); ++i) {
    const auto features = parameter_features(space.parameters[i]);
    for (const std::vector<float>& feature : features) {
      features_.push_back({i, feature});
      expected_.push_back(std::log(expected_weight / static_cast<double>(features.size())));
    }
  }
  expected_.push_back(std::log(expected_noise));
  log_weights_ = expected_;
}

void Covariance::append(Features& features, const Configuration& configuration) const {
  features.resize(features_.size());
  for (std::size_t t = 0; t < features_.size(); ++t) {
    features[t].push_back(features_[t].of_value[configuration[features_[t].parameter]]);
  }
}

std::vector<float> Covariance::between(const Features& one, std::size_t index,
                                       const Features& many) const {
  std::vector<float> all(many.front().size());
  for (std::size_t t = 0; t < features_.size(); ++t) {
    const auto weight = static_cast<float>(std::exp(log_weights_[t]));
    const float own = one[t][index];
    for (std::size_t i = 0; i < all.size(); ++i) {
      all[i] -= weight * difference(own, many[t][i]);
    }
  }
  for (float& each : all) {
    each = std::exp(each);
  }
  return all;
}

double Covariance::noise() const { return std::exp(log_weights_.back()); }

/// The gradient of the log posterior: the scores' likelihood times the weights' prior.
std::vector<double> Covariance::gradient(const Features& measured,
                                         std::span<const double> scores) const {
  const std::size_t count = scores.size();
  std::vector<std::vector<float>> covariance;
  Cholesky factor;
  for (std::size_t i = 0; i < count; ++i) {
    factor.grow(covariance.emplace_back(between(measured, i, measured)), 1 + noise());
  }
  const auto inverse = factor.inverse();
  std::vector<double> alpha(count);
  for (std::size_t i = 0; i < count; ++i) {
    for (std::size_t j = 0; j < count; ++j) {
      alpha[i] += inverse[std::max(i, j)][std::min(i, j)] * scores[j];
    }
  }
  // The variance of the process is the one that fits best.
  const double variance =
      std::max(std::inner_product(alpha.begin(), alpha.end(), scores.begin(), 0.0) /
                   static_cast<double>(count),
               1e-9);

  std::vector<double> slopes(log_weights_.size());
  for (std::size_t i = 0; i < count; ++i) {
    slopes.back() += ((alpha[i] * alpha[i] / variance) - inverse[i][i]) / 2;
    for (std::size_t j = 0; j < i; ++j) {
      const double term = ((alpha[i] * alpha[j] / variance) - inverse[i][j]) * covariance[i][j];
      for (std::size_t t = 0; t < features_.size(); ++t) {
        slopes[t] -= term * difference(measured[t][i], measured[t][j]);
      }
    }
  }
  for (std::size_t t = 0; t < slopes.size(); ++t) {
    slopes[t] = (slopes[t] * std::exp(log_weights_[t])) -
                ((log_weights_[t] - expected_[t]) / prior_variance);
  }
  return slopes;
}

/// Uses Rprop: each weight has its own step, which shrinks when it has overshot.
void Covariance::learn(const Features& measured, std::span<const double> scores) {
  std::vector<double> steps(log_weights_.size());
  for (int round = 0; round < learning_steps; ++round) {
    const std::vector<double> slopes = gradient(measured, scores);
    for (std::size_t t = 0; t < steps.size(); ++t) {
      const double length = round == 0 ? first_step : std::abs(steps[t]);
      steps[t] = std::copysign(steps[t] * slopes[t] < 0 ? length / 2 : length, slopes[t]);
      log_weights_[t] += steps[t];
    }
  }
}

void Forecast::add_candidate(const Configuration& configuration) {
  covariance_->append(candidates_, configuration);
  auto& [rows, variances] = posterior_;
  variances.push_back(1);
  if (rows.empty()) {
    return;
  }
  const std::vector<double> column =
      factor_.solve(covariance_->between(candidates_, variances.size() - 1, measured_));
  for (std::size_t j = 0; j < column.size(); ++j) {
    rows[j].push_back(static_cast<float>(column[j]));
    variances.back() -= rows[j].back() * rows[j].back();
  }
}

void Forecast::add_measured(const Configuration& configuration) {
  const std::size_t own = factor_.size();
  covariance_->append(measured_, configuration);
  factor_.grow(covariance_->between(measured_, own, measured_), 1 + covariance_->noise());
  posterior_.observe(covariance_->between(measured_, own, candidates_), factor_.row(own));
}

std::vector<double> Forecast::expected_improvement(std::span<const double> scores) const {
  const std::vector<double> whitened = factor_.solve(scores);
  std::vector<float> means(posterior_.variances.size());
  double variance = 0;
  for (std::size_t j = 0; j < whitened.size(); ++j) {
    add_scaled(means, posterior_.rows[j], whitened[j]);
    variance += whitened[j] * whitened[j] / static_cast<double>(whitened.size());
  }
  const double best = std::ranges::max(scores);
  std::vector<double> gains(means.size());
  for (std::size_t i = 0; i < gains.size(); ++i) {
    const double spread = std::sqrt(std::max(variance * posterior_.variances[i], 1e-9));
    const double z = (means[i] - best) / spread;
    gains[i] = spread * ((z * std::erfc(-z / std::numbers::sqrt2) / 2) +
                         (std::exp(-z * z / 2) * std::numbers::inv_sqrtpi / std::numbers::sqrt2));
  }
  return gains;
}

}  // namespace gridtune
