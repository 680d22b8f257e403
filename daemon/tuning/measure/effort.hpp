// How much GPU time each step of a search deserves, given how long one launch takes.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>

#include "client/model/batch.hpp"

namespace gridtune {

/// What one launch leaves in L2 for the next.
enum class CacheEffect : std::uint8_t {
  none,      ///< the data is far larger than L2, or L2 is evicted anyway
  carried,   ///< a launch inherits the cache of the one before it, which misranks candidates
  settling,  ///< the data is about the size of L2, which takes many launches to settle
};

class Effort {
 public:
  /// `best_ns` is the fastest launch seen.
  Effort(double best_ns, CacheEffect cache)
      : best_ns_(best_ns),
        warm_ups_(cache != CacheEffect::none && !slow() ? 1 : 0),
        settles_(cache == CacheEffect::settling) {}

  /// Launches this long repeat to a fraction of a percent, and each costs noticeable time.
  [[nodiscard]] bool slow() const { return best_ns_ > 2 * ms; }

  [[nodiscard]] std::uint32_t warm_ups() const { return warm_ups_; }

  /// The time of 100 launches, kept between 7 and 150 ms, but never less than that of 24.
  [[nodiscard]] double screening_budget_ns() const {
    return std::max(std::clamp(100 * best_ns_, 7 * ms, 150 * ms), 24 * best_ns_);
  }
  [[nodiscard]] double screening_cost_ns(double launch_ns) const {
    return (1 + warm_ups_) * std::max(launch_ns, host_launch_ns);
  }

  /// Bursts of one length carry the same share of a graph's fixed cost, about 2.6 us, so only a
  /// launch that is clearly slower gets a shorter one.
  [[nodiscard]] Burst burst(const Launch& launch, double launch_ns) const {
    const double each = launch_ns > 1.5 * best_ns_ ? launch_ns : best_ns_;
    const double launches = std::clamp(std::round(burst_ns / each), 1.0, 32.0);
    return {launch, static_cast<std::uint32_t>(launches), warm_ups_};
  }

  /// The same, after L2 has settled: for the few bursts that decide.
  [[nodiscard]] Burst settled_burst(const Launch& launch, double launch_ns) const {
    Burst settled = burst(launch, launch_ns);
    settled.warm_ups *= settles_ ? 2 * settled.launches : 1;
    return settled;
  }

  /// How many of the best screened launches get a burst.
  [[nodiscard]] std::size_t first_round_size() const {
    const double budget = std::clamp(40 * best_ns_, 5 * ms, 40 * ms);
    const double cost = ((burst({}, best_ns_).launches + warm_ups_) * best_ns_) + graph_build_ns;
    return static_cast<std::size_t>(std::clamp(budget / cost, 4.0, 48.0));
  }
  [[nodiscard]] std::size_t finalists() const { return slow() ? 2 : 6; }
  [[nodiscard]] std::uint32_t rounds_per_step() const { return slow() ? 1 : 2; }
  [[nodiscard]] int most_steps() const { return slow() ? 2 : 5; }
  /// How many paired timings in a row a challenger must win to replace the incumbent.
  [[nodiscard]] int paired_timings() const { return slow() ? 1 : 4; }
  /// How many tied policies are taken to the ends of the range.
  [[nodiscard]] std::size_t contenders() const { return slow() ? 1 : 4; }

 private:
  static constexpr double ms = 1e6;
  static constexpr double host_launch_ns = 4'500;  // with CUPTI on
  static constexpr double graph_build_ns = 60'000;
  static constexpr double burst_ns = 120'000;  // events resolve this to 0.1%

  double best_ns_;
  std::uint32_t warm_ups_;
  bool settles_;
};

}  // namespace gridtune
