#include "daemon/tuning/launches/surrogate.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <optional>
#include <utility>

namespace gridtune {
namespace {

// The noise, as a share of the prior variance: a screening sample's error, and what features miss.
constexpr float noise = 0.03F;
// Where nothing is known, a launch is expected to be this many deviations worse than those seen.
// The far corners of a space are slow, and so also costly to look at.
constexpr float pessimism = 1.0F;
// Points are chosen by their mean less this many standard deviations: a lower confidence bound.
constexpr float exploration = 1.0F;
// Slowdowns are modelled on a log scale that resolves this much, since the difference between
// 1% and 5% matters and that between 3x and 4x does not.
constexpr double resolution = 0.04;

/// Slowdowns with a mean of 0 and a deviation of 1; a failure counts as the worst.
std::vector<float> scores_of(std::span<const double> times) {
  const double best = *std::min_element(times.begin(), times.end());
  std::vector<double> scores;
  double worst = 0;
  for (const double time : times) {
    scores.push_back(std::isfinite(time) ? std::log(std::log(time / best) + resolution) : NAN);
    worst = std::fmax(worst, scores.back());
  }
  std::replace_if(scores.begin(), scores.end(), [](double s) { return std::isnan(s); }, worst);

  const auto count = static_cast<double>(scores.size());
  const double mean = std::accumulate(scores.begin(), scores.end(), 0.0) / count;
  const double square = std::inner_product(scores.begin(), scores.end(), scores.begin(), 0.0);
  const double deviation = std::sqrt(std::max((square / count) - (mean * mean), 1e-4));
  std::vector<float> normal(scores.size());
  std::transform(scores.begin(), scores.end(), normal.begin(),
                 [&](double score) { return static_cast<float>((score - mean) / deviation); });
  return normal;
}

}  // namespace

Surrogate::Surrogate(std::vector<std::vector<float>> features)
    : features_(std::move(features)),
      is_taken_(features_.front().size()),
      posterior_{.variances = std::vector(is_taken_.size(), 1.0F)} {}

void Surrogate::take(std::size_t point) {
  std::vector<float> row(is_taken_.size());
  for (const std::vector<float>& feature : features_) {
    const float own = feature[point];
    for (std::size_t i = 0; i < row.size(); ++i) {
      row[i] += (feature[i] - own) * (feature[i] - own);
    }
  }
  // A rational quadratic kernel: its long tail carries trends across the space.
  for (float& value : row) {
    value = 1 / (1 + value);
  }
  // Each observed point is a candidate too, so the posterior has its row of the Cholesky factor.
  std::vector<double> factor_row(taken_.size() + 1);
  std::ranges::transform(posterior_.rows, factor_row.begin(),
                         [point](const std::vector<float>& earlier) { return earlier[point]; });
  pivots_.push_back(std::sqrt(std::max(posterior_.variances[point], 0.0F) + noise));
  factor_row.back() = pivots_.back();
  posterior_.observe(std::move(row), factor_row);
  taken_.push_back(point);
  is_taken_[point] = true;
}

std::vector<float> Surrogate::predict(std::span<const double> times) const {
  const std::vector<float> scores = scores_of(times);
  std::vector<float> mean(is_taken_.size(), pessimism);
  for (std::size_t j = 0; j < scores.size(); ++j) {
    add_scaled(mean, posterior_.rows[j], (scores[j] - mean[taken_[j]]) / pivots_[j]);
  }
  return mean;
}

std::vector<std::size_t> Surrogate::propose(std::span<const double> times, std::size_t count) {
  const std::vector<float> mean = predict(times);
  std::vector<std::size_t> batch;
  while (batch.size() < count) {
    std::optional<std::size_t> next;
    float lowest = std::numeric_limits<float>::infinity();
    for (std::size_t i = 0; i < mean.size(); ++i) {
      const float lower_bound =
          mean[i] - (exploration * std::sqrt(std::max(posterior_.variances[i], 0.0F)));
      if (lower_bound < lowest && !is_taken_[i]) {
        lowest = lower_bound;
        next = i;
      }
    }
    if (!next) {
      break;
    }
    take(*next);
    batch.push_back(*next);
  }
  return batch;
}

}  // namespace gridtune
