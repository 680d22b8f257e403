#include "daemon/tuning/launches/sweep.hpp"

#include <algorithm>
#include <cmath>

#include "client/model/text.hpp"
#include "daemon/tuning/launches/boundary_sizes.hpp"
#include "daemon/tuning/launches/coverage.hpp"
#include "daemon/tuning/launches/screening.hpp"
#include "daemon/tuning/launches/size_loop.hpp"
#include "daemon/tuning/measure/watched_bench.hpp"

namespace gridtune {
namespace {

// Each attempt bans its finalists. A kernel that fails this often fails under any launch.
constexpr int most_attempts = 8;

class Sweep final : public SizeLoop {
 public:
  Sweep(const SweepPlan& plan, const KernelOnDevice& kernel, Bench& bench, SweepSink& sink)
      : SizeLoop(plan, sink),
        kernel_(&kernel),
        bench_(&bench),
        runner_(kernel, bench, plan.options, std::bind_front(&SweepSink::noted, &sink)),
        boundary_sizes_(runner_, std::bind_front(&SweepSink::noted, &sink)),
        incumbents_(plan.incumbents) {
    runner_.ban(plan.failed);
    note_blocks_left_out();
    queue_sizes();
  }

 private:
  void note_blocks_left_out() const {
    const FunctionInfo& function = kernel_->target().function;
    if (candidate_blocks(kernel_->contract(), max_block_threads).size() >
        kernel_->blocks().size()) {
      sink_.noted(fmt::format(
          "left out blocks above {} threads, the most that the function can launch with its {} "
          "registers per thread or its __launch_bounds__",
          function.max_threads, function.registers));
    }
  }

  void queue_sizes() {
    std::vector<SizePoint> points = plan_.widest
                                        ? std::vector{SizePoint{plan_.sizes.at(0), *plan_.widest}}
                                        : planned_sizes(*kernel_, plan_.sizes);
    for (const SizePoint& point : points) {
      planned_.push_back(point.size);
    }
    const std::vector<SizePoint> added =
        merge_incumbent_sizes(points, plan_.sizes.empty() && plan_.kernel.sizes.empty());
    const auto queue = [&](const SizePoint& point, std::size_t position) {
      if (is_wanted(point.size, position, points.size())) {
        queue_.push_back(point);
      }
    };
    for (std::size_t i = 0; i < points.size(); ++i) {
      queue(points[i], i);
    }
    // An added size goes with its nearest planned one, so all parts agree whenever they start.
    for (const SizePoint& point : added) {
      const auto nearest = std::ranges::min_element(points, {}, [&](const SizePoint& other) {
        return size_distance(other.size, point.size);
      });
      queue(point, static_cast<std::size_t>(nearest - points.begin()));
    }
    const std::uint32_t parts = plan_.options.part.count;
    refinements_left_ = (points.size() + parts - 1) / parts;
  }

  /// Widens each point's range to include its incumbent's. For a sweep of the whole range, returns
  /// the extra sizes that earlier sweeps tuned.
  std::vector<SizePoint> merge_incumbent_sizes(std::vector<SizePoint>& points, bool whole_range) {
    std::vector<SizePoint> added;
    for (const Result& incumbent : plan_.incumbents) {
      const auto same = std::ranges::find(points, incumbent.size, &SizePoint::size);
      if (same != points.end() && !whole_range) {
        for (unsigned axis = 0; axis < 3; ++axis) {
          same->widest.min[axis] = std::min(same->widest.min[axis], incumbent.range.min[axis]);
          same->widest.max[axis] = std::max(same->widest.max[axis], incumbent.range.max[axis]);
        }
      } else if (same == points.end() && whole_range &&
                 plan_.kernel.range.contains(incumbent.size)) {
        added.push_back({incumbent.size, incumbent.range});
        planned_.push_back(incumbent.size);
      }
    }
    return added;
  }

  [[nodiscard]] std::vector<Measurement> measurements() const override {
    return trials_ ? trials_->measurements() : std::vector<Measurement>{};
  }

  void tune(const SizePoint& point) override {
    const Rivals rivals = rivals_at(point.size);
    std::vector<Policy> seeds;
    for (const auto& seed : {rivals.incumbent, rivals.neighbour}) {
      if (seed) {
        seeds.push_back(*seed);
      }
    }
    trials_.reset();
    try {
      bench_->disturbance();  // Clears any disturbance left over from a size that failed.
      trials_.emplace(runner_, point.size, seeds);
      Result result = search(*trials_, point, rivals, seeds);
      if (const Disturbance seen = bench_->disturbance(); seen != Disturbance::none) {
        limit_disturbed_winner(result, seen);
      }
      results_.push_back(std::move(result));
    } catch (const SizeUnavailable&) {
      withdraw_banned(incumbents_);
      withdraw_banned(results_);
      throw;
    }
    withdraw_banned(incumbents_);
    report_winner(results_.back());
    std::erase_if(incumbents_, [&](const Result& earlier) { return earlier.size == point.size; });
    withdraw_banned(results_);
  }

  /// A winner from disturbed samples is better than none, but displaces no other. Throws
  /// `SizeUnavailable` if its size has one.
  void limit_disturbed_winner(Result& result, Disturbance seen) {
    if (!std::exchange(warned_, true)) {
      sink_.noted(
          fmt::format("{}, so timings are disturbed and replace no winner; tune again when it is "
                      "quiet",
                      describe(seen)));
    }
    withdraw_banned(incumbents_);
    if (served_winner(incumbents_, result.size) != nullptr) {
      throw SizeUnavailable("{}, so the winner stays", describe(seen));
    }
    if (std::ranges::any_of(incumbents_, [&](const Result& incumbent) {
          return overlap(incumbent.range, result.range);
        })) {
      result.range = {result.size, result.size};
    }
    result.disturbed = true;
  }

  /// A policy that has failed at one size may fail between the checked sizes of any range. This is
  /// not called after a failed size: when every launch fails, the kernel is at fault.
  void withdraw_banned(std::vector<Result>& winners) {
    std::erase_if(winners, [this](const Result& winner) {
      const bool failed = runner_.banned(winner.policy) != nullptr;
      if (failed) {
        withdraw(winner, to_text(winner.policy));
      }
      return failed;
    });
  }

  [[nodiscard]] Rivals rivals_at(const Size& size) const {
    Rivals rivals;
    const Result* served = served_winner(incumbents_, size);
    // A winner of the other cache mode has no claim on this one.
    if (served != nullptr && served->cache == plan_.options.cache) {
      rivals.incumbent = served->policy;
    }
    const auto nearest =
        std::min_element(results_.begin(), results_.end(), [&](const Result& a, const Result& b) {
          return size_distance(a.size, size) < size_distance(b.size, size);
        });
    if (nearest != results_.end()) {
      rivals.neighbour = nearest->policy;
    }
    return rivals;
  }

  Result search(Trials& trials, const SizePoint& point, const Rivals& rivals,
                std::span<const Policy> seeds) {
    const auto out_of_time = [this] { return sink_.out_of_time(); };
    const ScreeningLimits limits{std::max(plan_.options.max_evaluations.value_or(UINT32_MAX), 1U),
                                 out_of_time};
    for (int attempt = 0; attempt < most_attempts; ++attempt) {
      if (attempt == 1) {
        // A round size hides a missing guard from the default, but not from other blocks.
        boundary_sizes_.verify(kernel_->default_policy(), point.size, point.widest);
      }
      if (trials.needs_early_verification()) {
        trials.verify(trials.ranking());
      }
      if (plan_.options.exhaustive) {
        screen_everything(trials, limits);
      } else if (attempt < 2) {
        screen_promising(trials, seeds, limits);
      }
      const bool trusting = !trials.needs_early_verification();
      RaceResult standings = race(trials, rivals, out_of_time);
      trials.verify(finalists_to_verify(trials, standings));
      if (trusting && trials.needs_early_verification()) {
        continue;  // Wrong launches have led the search so far.
      }
      require_a_survivor(trials);
      std::erase_if(standings.contenders, [&](const Policy& policy) {
        const auto i = trials.find(policy);
        return !i || !trials.alive(*i);
      });
      if (const auto coverage = verified_coverage(trials, point, standings)) {
        refine(point, coverage->weak_corners);
        return result_of(trials, standings, *coverage);
      }
    }
    throw KernelIsBroken("every finalist failed; for one, {}", first_failure(trials));
  }

  /// At the first size, a launch with another block than the default's is verified too. Only that
  /// can show a default whose output is wrong in a way that depends on its block.
  Indices finalists_to_verify(const Trials& trials, const RaceResult& standings) const {
    Indices indices;
    for (const Policy& policy : standings.contenders) {
      indices.push_back(*trials.find(policy));
    }
    const Indices ranking = trials.ranking();
    const auto other_block = std::find_if(ranking.begin(), ranking.end(), [&](std::size_t i) {
      return trials.launch(i).block != trials.problem().baseline.block;
    });
    if (results_.empty() && other_block != ranking.end()) {
      indices.push_back(*other_block);
    }
    return indices;
  }

  static std::string first_failure(const Trials& trials) {
    for (const Measurement& measurement : trials.measurements()) {
      if (measurement.outcome != Outcome::ok) {
        return measurement.detail;
      }
    }
    return "a policy failed at a nearby size";
  }

  /// A default that agrees only with itself has not been verified against anything.
  void require_a_survivor(const Trials& trials) const {
    const bool bit_exact = (kernel_->contract().flags & GRIDTUNE_BIT_EXACT) != 0;
    if (trials.ranking().size() == 1 && !bit_exact && trials.measurements().size() > 1) {
      throw KernelIsBroken("every candidate but the default failed; for one, {}",
                           first_failure(trials));
    }
  }

  std::optional<Coverage> verified_coverage(const Trials& trials, const SizePoint& point,
                                            RaceResult& standings) {
    while (!standings.contenders.empty()) {
      auto coverage = cover(runner_, trials, point, standings);
      if (!coverage || boundary_sizes_.verify(coverage->policy, point.size, coverage->range)) {
        return coverage;
      }
      std::erase(standings.contenders, coverage->policy);
    }
    return std::nullopt;
  }

  void refine(const SizePoint& point, const std::vector<Size>& weak_corners) {
    for (const Size& corner : weak_corners) {
      const double too_near = std::pow(size_distance(point.size, corner), 0.25);
      const bool taken = std::any_of(planned_.begin(), planned_.end(), [&](const Size& size) {
        return size_distance(size, corner) <= too_near;
      });
      if (point.refinements > 0 && refinements_left_ > 0 && !taken) {
        --refinements_left_;
        planned_.push_back(corner);
        queue_.push_back(refinement(*kernel_, point, corner));
      }
    }
  }

  [[nodiscard]] Result result_of(const Trials& trials, const RaceResult& standings,
                                 const Coverage& coverage) const {
    Result result = trials.result_of(coverage.policy, coverage.range);
    result.decision = standings.decision;
    result.ties = standings.ties;
    result.exhaustive = plan_.options.exhaustive && is_complete(trials);
    return result;
  }

  static bool is_complete(const Trials& trials) {
    const std::vector<Measurement> all = trials.measurements();
    return all.size() == trials.size() && std::all_of(all.begin(), all.end(), [](const auto& m) {
             return m.outcome != Outcome::ok || !m.held_out.empty();
           });
  }

  void collect_counters() override {
    for (Result& result : results_) {
      const Problem problem = runner_.problem(result.size);
      const auto counters = bench_->count(problem, std::array{result.launch, problem.baseline});
      result.counters = counters.at(0);
      result.default_counters = counters.at(1);
      sink_.counters_read(result);
    }
  }

  const KernelOnDevice* kernel_;
  Bench* bench_;
  LaunchRunner runner_;
  BoundarySizes boundary_sizes_;
  std::vector<Result> incumbents_;  // those that are still served
  std::optional<Trials> trials_;    // of the current size
  std::vector<Size> planned_;
  std::size_t refinements_left_ = 0;
  std::vector<Result> results_;
  bool warned_ = false;
};

}  // namespace

std::string size_problem(const KernelSpec& kernel, const Size& size) {
  // The most generous device, so that only the contract can object.
  const Limits limits{1, max_block_threads, UINT32_MAX - 1};
  const auto policy = default_policy(kernel.contract, limits.max_threads);
  Launch launch;
  const Refusal refusal = policy ? Plan{kernel.contract, *policy, limits}.launch(size, launch)
                                 : Refusal::block_not_allowed;
  if (refusal != Refusal::none) {
    return describe(refusal);
  }
  return launch.empty() ? "there is no work to time" : "";
}

void run_sweep(const SweepPlan& plan, Bench& bench, SweepSink& sink) {
  const KernelOnDevice kernel{plan.kernel, plan.target};
  WatchedBench watched{bench, plan.options.yields};
  Sweep{plan, kernel, watched, sink}.run();
}

}  // namespace gridtune
