#include "client/cli/init/plan/polynomial.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace gridtune::cli {
namespace {

/// Each doubles the points that must be measured.
constexpr std::size_t most_linear_variables = 7;
/// More than any buffer has, and small enough to add up.
constexpr long double largest_term = 0x1p56L;

Point scaled(Point point, std::size_t variable, std::int64_t factor) {
  point.at(variable) *= factor;
  return point;
}

/// The monomial with these powers that has this value at `point`.
Monomial through(const Point& point, std::int64_t value, const std::map<std::size_t, int>& powers) {
  Monomial term{value};
  for (const auto& [variable, power] : powers) {
    term = term.times({1, point.at(variable), {{variable, 1}}}, power);
  }
  return term;
}

/// Interpolates between the corners of the box from `base` to twice that.
std::optional<Polynomial> fit_linear(const Measure& measure, const Point& base,
                                     const std::vector<std::size_t>& variables) {
  std::vector<std::int64_t> values(std::size_t{1} << variables.size());
  for (std::size_t corner = 0; corner < values.size(); ++corner) {
    Point point = base;
    for (std::size_t i = 0; i < variables.size(); ++i) {
      point.at(variables[i]) *= ((corner >> i) & 1U) != 0 ? 2 : 1;
    }
    const Number value = measure(point);
    if (!value) {
      return std::nullopt;
    }
    values[corner] = *value;
  }
  for (std::size_t bit = 1; bit < values.size(); bit *= 2) {
    for (std::size_t corner = 0; corner < values.size(); ++corner) {
      if ((corner & bit) != 0) {
        values[corner] -= values[corner ^ bit];
        values[corner ^ bit] -= values[corner];
      }
    }
  }
  Polynomial found;
  for (std::size_t corner = values.size(); corner-- > 0;) {
    std::map<std::size_t, int> powers;
    for (std::size_t i = 0; i < variables.size(); ++i) {
      if (((corner >> i) & 1U) != 0) {
        powers[variables[i]] = 1;
      }
    }
    if (values[corner] != 0) {
      found.terms.push_back(through(base, values[corner], powers));
    }
  }
  return found;
}

}  // namespace

Point with_value(Point point, std::size_t variable, std::int64_t value) {
  point[variable] = value;
  return point;
}

Monomial Monomial::times(const Monomial& other, int power) const {
  Monomial product = *this;
  for (int i = 0; i < std::abs(power); ++i) {
    const auto wrapping = [](std::uint64_t a, std::uint64_t b) {
      return static_cast<std::int64_t>(a * b);
    };
    product.numerator =
        wrapping(product.numerator, power > 0 ? other.numerator : other.denominator);
    product.denominator =
        wrapping(product.denominator, power > 0 ? other.denominator : other.numerator);
    const std::int64_t common =
        std::max<std::int64_t>(std::gcd(product.numerator, product.denominator), 1);
    product.numerator /= common;
    product.denominator /= common;
  }
  for (const auto& [variable, own] : other.powers) {
    product.powers[variable] += own * power;
    if (product.powers[variable] == 0) {
      product.powers.erase(variable);
    }
  }
  return product;
}

std::int64_t Monomial::at(const Point& point) const {
  long double above = std::abs(static_cast<long double>(numerator));
  auto below = static_cast<long double>(denominator);
  for (const auto& [variable, power] : powers) {
    for (int i = 0; i < std::abs(power); ++i) {
      (power > 0 ? above : below) *= static_cast<long double>(point.at(variable));
    }
  }
  const auto size =
      static_cast<std::int64_t>(std::fmin(std::ceil(std::abs(above / below)), largest_term));
  return numerator < 0 ? -size : size;
}

bool Monomial::divides() const {
  return denominator != 1 ||
         std::ranges::any_of(powers, [](auto& each) { return each.second < 0; });
}

std::int64_t Polynomial::at(const Point& point) const {
  return std::accumulate(
      terms.begin(), terms.end(), std::int64_t{0},
      [&](std::int64_t sum, const Monomial& term) { return sum + term.at(point); });
}

bool Polynomial::uses(std::size_t variable) const {
  return std::ranges::any_of(terms,
                             [variable](auto& term) { return term.powers.contains(variable); });
}

std::optional<Polynomial> fit_polynomial(const Measure& measure, const Point& base,
                                         const VariableSet& variables, bool wants_monomial) {
  const Number at_base = measure(base);
  if (!at_base) {
    return std::nullopt;
  }
  std::vector<Point> checks{base, base};
  std::vector<std::size_t> relevant;
  std::map<std::size_t, int> powers;
  for (const std::size_t variable : variables) {
    const Number doubled = measure(scaled(base, variable, 2));
    if (!doubled) {
      return std::nullopt;
    }
    if (doubled != at_base) {
      relevant.push_back(variable);
      const double ratio = static_cast<double>(*doubled) / static_cast<double>(*at_base);
      powers[variable] =
          ratio > 0.1 && ratio < 10 ? static_cast<int>(std::lround(std::log2(ratio))) : 0;
    }
    checks.push_back(scaled(base, variable, 4));
    checks[checks.size() % 2].at(variable) *= 2;
  }
  const auto holds = [&](const Polynomial& found) {
    return std::ranges::all_of(
               checks, [&](const Point& point) { return measure(point) == found.at(point); }) &&
           std::ranges::all_of(relevant,
                               [&](std::size_t variable) { return found.uses(variable); });
  };
  if (Polynomial single{{through(base, *at_base, powers)}}; holds(single)) {
    return single;
  }
  auto linear = !wants_monomial && relevant.size() <= most_linear_variables
                    ? fit_linear(measure, base, relevant)
                    : std::nullopt;
  return linear && holds(*linear) ? linear : std::nullopt;
}

}  // namespace gridtune::cli
