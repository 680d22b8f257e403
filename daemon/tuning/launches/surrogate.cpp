#include "daemon/tuning/launches/surrogate.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <optional>
#include <utility>

namespace gridtune {
namespace {

// Of the prior variance: what one screening sample gets wrong, and what the features miss.
constexpr float noise = 0.03F;
// Where nothing is known, a launch is expected to be this many deviations worse than those seen.
// The far corners of a space are slow, and so also costly to look at.
constexpr float pessimism = 1.0F;
// Standard deviations of optimism about each guess.
constexpr float exploration = 1.0F;
// Slowdowns are modelled on a log scale that resolves this much, since the difference between
// 1% and 5% matters and that between 3x and 4x does not.
constexpr double resolution = 0.04;

void add_scaled(std::vector<float>& sum, float factor, const std::vector<float>& row) {
  for (std::size_t i = 0; i < sum.size(); ++i) {
    sum[i] += factor * row[i];
  }
}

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
      variance_(features_.front().size(), 1.0F) {}

void Surrogate::take(std::size_t point) {
  std::vector<float> row(variance_.size());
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
  for (const std::vector<float>& earlier : rows_) {
    add_scaled(row, -earlier[point], earlier);
  }
  const float pivot = std::sqrt(std::max(variance_[point], 0.0F) + noise);
  for (std::size_t i = 0; i < row.size(); ++i) {
    row[i] /= pivot;
    variance_[i] -= row[i] * row[i];
  }
  rows_.push_back(std::move(row));
  pivots_.push_back(pivot);
  taken_.push_back(point);
  is_taken_[point] = true;
}

std::vector<float> Surrogate::predict(std::span<const double> times) const {
  const std::vector<float> scores = scores_of(times);
  std::vector<float> mean(variance_.size(), pessimism);
  for (std::size_t j = 0; j < scores.size(); ++j) {
    add_scaled(mean, (scores[j] - mean[taken_[j]]) / pivots_[j], rows_[j]);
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
      const float hope = mean[i] - (exploration * std::sqrt(std::max(variance_[i], 0.0F)));
      if (hope < lowest && !is_taken_[i]) {
        lowest = hope;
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
