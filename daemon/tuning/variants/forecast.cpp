#include "daemon/tuning/variants/forecast.hpp"

#include <numbers>

namespace gridtune {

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
