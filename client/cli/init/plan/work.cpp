#include "client/cli/init/plan/work.hpp"

#include <cmath>

namespace gridtune::cli {
namespace {

/// At this count, rounding no longer shows in the slope.
constexpr std::int64_t precise_count = 1 << 17;
constexpr std::int64_t largest_value = 1 << 30;

/// The largest value up to which the count is linear in the variable, and the slope there.
std::optional<std::pair<std::int64_t, double>> slope_of(const Measure& count, Point point,
                                                        std::size_t variable) {
  std::optional<std::pair<std::int64_t, double>> found;
  std::vector<std::int64_t> counts;
  for (std::int64_t value = 1; value <= largest_value; value *= 2) {
    point[variable] = value;
    const Number counted = count(point);
    if (!counted) {
      break;
    }
    counts.insert(counts.begin(), *counted);
    const std::int64_t rise = counts.size() > 2 ? counts[0] - counts[1] : 0;
    if (rise >= 4 && std::abs(rise - (2 * (counts[1] - counts[2]))) <= 3) {
      found = {value, 2 * static_cast<double>(rise) / static_cast<double>(value)};
    }
    if (counts.size() > 2 && *counted > precise_count) {
      break;
    }
  }
  return found;
}

}  // namespace

std::optional<Work> find_work(const Measure& count, const Point& usual,
                              std::span<const std::size_t> variables) {
  for (const std::size_t variable : variables) {
    const auto linear = slope_of(count, usual, variable);
    if (!linear) {
      continue;
    }
    Work work{variable, {.powers = {{variable, 1}}}, linear->second};
    Point point = usual;
    point[variable] = linear->first / 2;
    const auto before = static_cast<double>(count(point).value_or(0));
    for (const std::size_t other : variables) {
      Point doubled = point;
      doubled[other] *= 2;
      const double ratio = static_cast<double>(count(doubled).value_or(0)) / before;
      const int power =
          ratio > 0.1 && ratio < 10 ? static_cast<int>(std::lround(std::log2(ratio))) : 0;
      if (other != variable && power != 0) {
        work.product.powers[other] = power;
        work.slope /= std::pow(static_cast<double>(point.at(other)), power);
      }
    }
    return work;
  }
  return std::nullopt;
}

}  // namespace gridtune::cli
