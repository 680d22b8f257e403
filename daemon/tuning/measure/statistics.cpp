#include "daemon/tuning/measure/statistics.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

namespace gridtune {
namespace {

// Bursts on a quiet GPU repeat to within 1%, so this far above the median is something else.
constexpr double outlier_ratio = 1.08;
// What one sample is trusted to, since it says nothing of its own spread.
constexpr double lone_sample_error = 0.015;

/// Within 10% of Student's t at 95% from two degrees of freedom up. For one, it gives 6, not 12.7.
double t_factor(double count) { return 1.96 + (4 / (count - 1)); }

}  // namespace

Estimate estimate(std::span<const double> samples) {
  std::vector<double> kept(samples.begin(), samples.end());
  std::sort(kept.begin(), kept.end());
  const double median = kept[(kept.size() - 1) / 2];
  kept.erase(std::upper_bound(kept.begin(), kept.end(), median * outlier_ratio), kept.end());

  const auto count = static_cast<double>(kept.size());
  const double mean = std::accumulate(kept.begin(), kept.end(), 0.0) / count;
  if (kept.size() == 1) {
    return {mean, mean * lone_sample_error};
  }
  double squares = 0;
  for (const double sample : kept) {
    squares += (sample - mean) * (sample - mean);
  }
  return {mean, t_factor(count) * std::sqrt(squares / (count - 1) / count)};
}

double error_between(const Estimate& a, const Estimate& b) { return std::hypot(a.error, b.error); }

bool significantly_faster(const Estimate& a, const Estimate& b, const Margin& margin) {
  return b.ns - a.ns - error_between(a, b) > margin.of(b.ns);
}

}  // namespace gridtune
