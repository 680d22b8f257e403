#pragma once

#include <span>

namespace gridtune {

/// A time, and the half-width of its 95% confidence interval.
struct Estimate {
  double ns = 0;
  double error = 0;
};

/// The least gain that is worth a change: a share of the slower time, and an absolute floor.
struct Margin {
  double share = 0;
  double floor_ns = 0;

  [[nodiscard]] double of(double ns) const { return share * ns > floor_ns ? share * ns : floor_ns; }
};

/// `samples` is not empty. Interference only ever adds time, so high outliers are left out.
Estimate estimate(std::span<const double> samples);

/// The half-width of the confidence interval of the difference.
double error_between(const Estimate& a, const Estimate& b);

/// Whether `a` beats `b` by more than `margin`, even at the low end of the interval.
bool significantly_faster(const Estimate& a, const Estimate& b, const Margin& margin);

}  // namespace gridtune
