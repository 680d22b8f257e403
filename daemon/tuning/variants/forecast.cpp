#include "daemon/tuning/variants/forecast.hpp"

#include <numbers>

namespace gridtune {

void Forecast::add_candidate(const Configuration& configuration) {
  covariance_->append(candidates_, configuration);
  doubt_.push_back(1);
  if (shares_.empty()) {
    return;
  }
  const std::vector<double> shares =
      factor_.solve(covariance_->between(candidates_, doubt_.size() - 1, measured_));
  for (std::size_t j = 0; j < shares.size(); ++j) {
    shares_[j].push_back(static_cast<float>(shares[j]));
    doubt_.back() -= shares_[j].back() * shares_[j].back();
  }
}

void Forecast::add_measured(const Configuration& configuration) {
  const std::size_t own = factor_.size();
  covariance_->append(measured_, configuration);
  factor_.grow(covariance_->between(measured_, own, measured_), 1 + covariance_->noise());
  const std::vector<double>& row = factor_.row(own);
  std::vector<float> shares = covariance_->between(measured_, own, candidates_);
  for (std::size_t j = 0; j < own; ++j) {
    Cholesky::add_scaled(shares, shares_[j], -row[j]);
  }
  for (std::size_t i = 0; i < shares.size(); ++i) {
    shares[i] /= static_cast<float>(row.back());
    doubt_[i] -= shares[i] * shares[i];
  }
  shares_.push_back(std::move(shares));
}

std::vector<double> Forecast::promise(std::span<const double> scores) const {
  const std::vector<double> surprises = factor_.solve(scores);
  std::vector<float> means(doubt_.size());
  double variance = 0;
  for (std::size_t j = 0; j < surprises.size(); ++j) {
    Cholesky::add_scaled(means, shares_[j], surprises[j]);
    variance += surprises[j] * surprises[j] / static_cast<double>(surprises.size());
  }
  const double best = std::ranges::max(scores);
  std::vector<double> gains(means.size());
  for (std::size_t i = 0; i < gains.size(); ++i) {
    const double spread = std::sqrt(std::max(variance * doubt_[i], 1e-9));
    const double z = (means[i] - best) / spread;
    gains[i] = spread * ((z * std::erfc(-z / std::numbers::sqrt2) / 2) +
                         (std::exp(-z * z / 2) * std::numbers::inv_sqrtpi / std::numbers::sqrt2));
  }
  return gains;
}

}  // namespace gridtune
