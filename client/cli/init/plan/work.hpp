// Finds what a count of blocks or threads is proportional to.
#pragma once

#include <span>

#include "client/cli/init/plan/polynomial.hpp"

namespace gridtune::cli {

/// The count is about `slope` times `product`, in which `variable` has the power 1.
struct Work {
  std::size_t variable = 0;
  Monomial product;
  double slope = 0;
};

/// Rounding, small offsets and a cap on the count do no harm. The first of `variables` that the
/// count is linear in is taken.
std::optional<Work> find_work(const Measure& count, const Point& usual,
                              std::span<const std::size_t> variables);

}  // namespace gridtune::cli
