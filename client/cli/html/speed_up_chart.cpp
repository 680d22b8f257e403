#include <algorithm>
#include <cmath>
#include <set>

#include "client/cli/html/report_page.hpp"
#include "client/cli/text/results_text.hpp"

namespace gridtune::cli {
namespace {

constexpr double width = 880;
constexpr double height = 220;
constexpr int most_ticks = 9;
/// A dot is left out where another lies in the same square of this side, and hides it.
constexpr double dot_spacing = 3;

/// Maps the base-2 logarithms from `low` to `high` onto a stretch of the picture.
struct Scale {
  double low, high;
  double from, to;

  double operator()(double value) const {
    return from + ((to - from) * (value - low) / (high - low));
  }
};

struct Point {
  double elements, gain;  // as logarithms
  const Result* winner;
};

std::vector<Point> points_of(const std::vector<Result>& winners) {
  std::vector<Point> points;
  points.reserve(winners.size());
  for (const Result& winner : winners) {
    points.push_back({std::log2(std::max(elements(winner.size), 1.0)),
                      std::log2(speed_up(winner).value_or(1)), &winner});
  }
  std::ranges::sort(points, {}, &Point::elements);
  return points;
}

Html gain_lines(const Scale& x, const Scale& y) {
  const std::vector<double> ratios =
      y.high < 1.3 ? std::vector{0.5, 0.75, 1.0, 1.1, 1.25, 1.5, 2.0}
                   : std::vector{0.1, 0.5, 1.0, 2.0, 5.0, 10.0, 20.0, 50.0, 100.0, 1000.0};
  Html lines;
  for (const double ratio : ratios) {
    if (const double gain = std::log2(ratio); gain >= y.low && gain <= y.high) {
      lines += html(R"(<path class="{0}" d="M{1} {3:.1f}H{2}"/>)"
                    R"(<text x="{4}" y="{3:.1f}" dy="4" text-anchor="end">{5:g}x</text>)",
                    ratio == 1 ? "base" : "rule", x.from, x.to, y(gain), x.from - 8, ratio);
    }
  }
  return lines;
}

Html size_labels(const Scale& x) {
  const int step = static_cast<int>(std::ceil((x.high - x.low) / most_ticks));
  Html labels;
  for (int power = static_cast<int>(std::ceil(x.low)); power <= x.high; power += step) {
    labels += html(R"(<text x="{:.1f}" y="{}" text-anchor="middle">2^{}</text>)", x(power),
                   height - 6, power);
  }
  return labels;
}

}  // namespace

Html speed_up_chart(const std::vector<Result>& winners) {
  const std::vector<Point> points = points_of(winners);
  const auto [least, most] = std::ranges::minmax(points, {}, &Point::gain);
  const Scale x{points.front().elements - 0.5, points.back().elements + 0.5, 48, width - 8};
  const Scale y{std::min(least.gain, 0.0), std::max(most.gain * 1.1, 0.35), height - 28, 10};

  std::string line;
  Html dots;
  std::set<std::pair<long, long>> taken;
  for (const auto& [elements, gain, winner] : points) {
    if (!taken.emplace(std::lround(x(elements) / dot_spacing), std::lround(y(gain) / dot_spacing))
             .second) {
      continue;
    }
    line += fmt::format("{:.1f},{:.1f} ", x(elements), y(gain));
    dots += html(R"(<circle cx="{:.1f}" cy="{:.1f}" r="4"><title>{}: {}, {}</title></circle>)",
                 x(elements), y(gain), to_text(winner->size), speed_up_text(std::exp2(gain)),
                 choice_text(*winner));
  }
  // Sizes of several axes have no order, so no line joins them.
  const bool flat = std::ranges::all_of(winners, [](auto& w) { return w.size == Size{w.size.x}; });
  return html(R"(<svg viewBox="0 0 {} {}" role="img" aria-label="Speed-up against size">)"
              R"({}{}<polyline points="{}"/>{}</svg>)",
              width, height, gain_lines(x, y), size_labels(x), flat ? line : "", dots);
}

}  // namespace gridtune::cli
