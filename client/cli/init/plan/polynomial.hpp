// Polynomials in the host's variables, and how they are found from their values.
#pragma once

#include <map>
#include <string>

#include "client/cli/init/dry_run/evaluator.hpp"
#include "client/cli/init/host/host_values.hpp"

namespace gridtune::cli {

/// Values of variables, by their numbers.
using Point = std::map<std::size_t, std::int64_t>;
using Measure = std::function<Number(const Point&)>;

Point with_value(Point point, std::size_t variable, std::int64_t value);

struct Monomial {
  std::int64_t numerator = 1;
  std::int64_t denominator = 1;
  std::map<std::size_t, int> powers;  ///< some may be negative

  /// This times `other` to a power, in lowest terms.
  [[nodiscard]] Monomial times(const Monomial& other, int power = 1) const;
  /// A fraction is rounded away from zero.
  [[nodiscard]] std::int64_t at(const Point& point) const;
  [[nodiscard]] bool divides() const;
};

struct Polynomial {
  std::vector<Monomial> terms;

  [[nodiscard]] std::int64_t at(const Point& point) const;
  [[nodiscard]] bool uses(std::size_t variable) const;
};

/// Finds one monomial, or else a polynomial that is linear in each of `variables`, that `measure`
/// equals at small multiples of `base`. It is checked at points that it was not made from.
std::optional<Polynomial> fit_polynomial(const Measure& measure, const Point& base,
                                         const VariableSet& variables, bool wants_monomial);

}  // namespace gridtune::cli
