#include "daemon/tuning/launches/coverage.hpp"

#include <algorithm>
#include <deque>
#include <limits>

namespace gridtune {
namespace {

// A range ends where its policy is this much slower than the default.
constexpr Margin behind_default{0.005, 30};
// A corner gets a winner of its own where another policy is this much faster.
constexpr Margin behind_rival{0.02, 50};
// Among tied policies, a later one is preferred only if it is this much better at its worst.
constexpr double preference = 1.002;

/// Some policies' times at one corner of a range.
struct Corner {
  Size size;
  std::vector<std::pair<Launch, Estimate>> times;  ///< the default's first; empty if unavailable
};

class RangeSearch {
 public:
  RangeSearch(LaunchRunner& runner, const Trials& trials, const SizePoint& point,
              const RaceResult& standings)
      : runner_(&runner), trials_(&trials), point_(&point), standings_(&standings) {}

  std::optional<Coverage> run() {
    std::vector<Policy> launchable = standings_->contenders;
    launchable.push_back(kernel().default_policy());
    const SizeGrid grid{kernel(), launchable};
    const SizeRange widest = grid.within(point_->widest, point_->size);
    SizeRange range = widest;
    for (int attempt = 0;; ++attempt) {
      const std::vector<const Corner*> corners = visit(range);
      const std::optional<Policy> policy = choose(corners);
      if (!policy) {
        return std::nullopt;
      }
      SizeRange smaller = range;
      for (const Corner* corner : corners) {
        if (!holds(*policy, *corner)) {
          shrink_range(smaller, range, corner->size, attempt > 0);
        }
      }
      if (smaller == range) {
        return Coverage{*policy, range, weak_corners(*policy, widest)};
      }
      range = grid.within(smaller, point_->size);
    }
  }

 private:
  [[nodiscard]] const KernelOnDevice& kernel() const { return runner_->kernel(); }

  std::vector<const Corner*> visit(const SizeRange& range) {
    std::vector<const Corner*> corners;
    for (const Size& size : corners_of(range)) {
      if (size == point_->size) {
        continue;
      }
      const auto known = std::find_if(visited_.begin(), visited_.end(),
                                      [&](const Corner& corner) { return corner.size == size; });
      corners.push_back(known != visited_.end() ? &*known : &visited_.emplace_back(measure(size)));
    }
    return corners;
  }

  Corner measure(const Size& size) try {
    const Problem problem = runner_->problem(size);
    const Prepared prepared = runner_->prepare_verifiable(problem);
    runner_->vet(problem, standings_->contenders);
    return {size, time_policies(problem, prepared)};
  } catch (const SizeUnavailable&) {
    return {size, {}};
  } catch (const BenchRefusal&) {
    return {size, {}};
  }

  /// The policy's time at `size`, if time is proportional to the number of elements.
  [[nodiscard]] double expected_ns(const Policy& policy, const Size& size) const {
    const auto i = trials_->find(policy);
    double ns = trials_->screened_ns(i && trials_->alive(*i) ? *i : Trials::baseline);
    for (unsigned axis = 0; axis < 3; ++axis) {
      ns *= static_cast<double>(std::max<std::uint64_t>(size[axis], 1)) /
            static_cast<double>(std::max<std::uint64_t>(point_->size[axis], 1));
    }
    return ns;
  }

  std::vector<std::pair<Launch, Estimate>> time_policies(const Problem& problem,
                                                         const Prepared& prepared) {
    const Effort effort{expected_ns(standings_->contenders.front(), problem.size),
                        cache_effect(kernel(), problem, prepared)};
    std::vector<Policy> policies = standings_->contenders;
    // Runners-up are not verified, so once any launch has been wrong their times mean nothing.
    if (point_->refinements > 0 && !effort.slow() && !runner_->saw_wrong_result()) {
      policies.insert(policies.end(), standings_->runners_up.begin(), standings_->runners_up.end());
    }
    const std::vector<Launch> launches = runner_->trusted_launches(policies, problem);
    if (launches.size() == 1) {
      return {{problem.baseline, {1, 0}}};
    }
    std::vector<Burst> bursts;
    bursts.reserve(launches.size());
    for (const Launch& launch : launches) {
      const bool is_default = launch == problem.baseline;
      bursts.push_back(effort.burst(
          launch, is_default ? expected_ns(kernel().default_policy(), problem.size) : 0));
    }
    const std::vector<Timing> timings = runner_->burst(problem, bursts, effort.rounds_per_step());
    std::vector<std::pair<Launch, Estimate>> times;
    for (std::size_t i = 0; i < launches.size() && !timings.front().samples.empty(); ++i) {
      if (const auto& samples = timings[i].samples; !samples.empty()) {
        // Too few samples for an interval. The least is the one that was disturbed least.
        times.emplace_back(launches[i],
                           Estimate{*std::min_element(samples.begin(), samples.end())});
      }
    }
    return times;
  }

  [[nodiscard]] std::optional<Estimate> time_of(const Policy& policy, const Corner& corner) const {
    const auto launch = kernel().launch(policy, corner.size);
    for (const auto& [timed, time] : corner.times) {
      if (launch == timed) {
        return time;
      }
    }
    return std::nullopt;
  }

  static Estimate fastest(const Corner& corner) {
    return std::min_element(corner.times.begin(), corner.times.end(),
                            [](const auto& a, const auto& b) { return a.second.ns < b.second.ns; })
        ->second;
  }

  [[nodiscard]] bool holds(const Policy& policy, const Corner& corner) const {
    const auto own = time_of(policy, corner);
    return own && !significantly_faster(corner.times.front().second, *own, behind_default);
  }

  /// The contender that is least far behind at its worst corner.
  [[nodiscard]] std::optional<Policy> choose(const std::vector<const Corner*>& corners) const {
    std::optional<Policy> best;
    double best_lag = std::numeric_limits<double>::infinity();
    for (const Policy& policy : standings_->contenders) {
      if (runner_->banned(policy) != nullptr) {
        continue;
      }
      double lag = 1;
      for (const Corner* corner : corners) {
        if (!corner->times.empty()) {
          const auto own = time_of(policy, *corner);
          lag = std::max(lag, own ? own->ns / fastest(*corner).ns : 1e9);
        }
      }
      if (lag * preference < best_lag) {
        best = policy;
        best_lag = lag;
      }
    }
    return best;
  }

  /// Moves the sides of `range` that meet at `corner` halfway to the point's size, or all the way.
  void shrink_range(SizeRange& smaller, const SizeRange& range, const Size& corner,
                    bool fully) const {
    for (unsigned axis = 0; axis < 3; ++axis) {
      const std::uint64_t own = point_->size[axis];
      if (corner[axis] < own) {
        smaller.min[axis] = fully ? own : std::min(midway(range.min[axis], own) + 1, own);
      } else if (corner[axis] > own) {
        smaller.max[axis] = fully ? own : std::min(midway(own, corner[axis]), corner[axis] - 1);
      }
    }
  }

  std::vector<Size> weak_corners(const Policy& policy, const SizeRange& widest) {
    std::vector<Size> weak;
    for (const Corner* corner : visit(widest)) {
      if (!corner->times.empty() &&
          (!holds(policy, *corner) ||
           significantly_faster(fastest(*corner), *time_of(policy, *corner), behind_rival))) {
        weak.push_back(corner->size);
      }
    }
    return weak;
  }

  LaunchRunner* runner_;
  const Trials* trials_;
  const SizePoint* point_;
  const RaceResult* standings_;
  std::deque<Corner> visited_;
};

}  // namespace

std::optional<Coverage> cover(LaunchRunner& runner, const Trials& trials, const SizePoint& point,
                              const RaceResult& standings) {
  return RangeSearch{runner, trials, point, standings}.run();
}

}  // namespace gridtune
