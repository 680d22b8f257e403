#include "daemon/tuning/launches/sweep.hpp"

#include <algorithm>
#include <cmath>
#include <deque>
#include <limits>

#include "client/model/text.hpp"
#include "daemon/tuning/launches/awkward_sizes.hpp"
#include "daemon/tuning/launches/coverage.hpp"
#include "daemon/tuning/launches/pinning.hpp"
#include "daemon/tuning/launches/screening.hpp"
#include "daemon/tuning/measure/watched_bench.hpp"

namespace gridtune {
namespace {

// Each attempt condemns its finalists. A kernel that fails this often fails under any launch.
constexpr int most_attempts = 8;

class Sweep {
 public:
  Sweep(const SweepPlan& plan, const Subject& subject, Bench& bench, const SweepEvents& events)
      : plan_(&plan),
        subject_(&subject),
        bench_(&bench),
        events_(&events),
        runner_(subject, bench, plan.options, events.noted),
        awkward_sizes_(runner_, events.noted),
        incumbents_(plan.incumbents) {}

  void run() {
    runner_.condemn(plan_->failed);
    note_blocks_left_out();
    queue_rungs();
    double fraction = 0;
    for (std::size_t done = 0; !queue_.empty(); ++done) {
      const Rung rung = queue_.front();
      if (done > 0 && events_->out_of_time()) {
        defer_the_rest();
        break;
      }
      fraction =
          std::max(fraction, static_cast<double>(done) / static_cast<double>(done + queue_.size()));
      queue_.pop_front();
      events_->started(rung.size, fraction);
      if (!tune(rung)) {
        return;
      }
    }
    if (plan_->options.counters) {
      collect_counters();
    }
  }

 private:
  void note_blocks_left_out() const {
    const FunctionInfo& function = subject_->target().function;
    if (candidate_blocks(subject_->contract(), max_block_threads).size() >
        subject_->blocks().size()) {
      events_->noted(fmt::format(
          "left out blocks above {} threads, the most that the function can launch with its {} "
          "registers per thread or its __launch_bounds__",
          function.max_threads, function.registers));
    }
  }

  void queue_rungs() {
    std::vector<Rung> rungs = plan_->reach ? std::vector{Rung{plan_->sizes.at(0), *plan_->reach}}
                                           : planned_rungs(*subject_, plan_->sizes);
    for (const Rung& rung : rungs) {
      planned_.push_back(rung.size);
    }
    const std::vector<Rung> added =
        take_in_incumbents(rungs, plan_->sizes.empty() && plan_->kernel.sizes.empty());
    const Part& part = plan_->options.part;
    const auto queue = [&](const Rung& rung, std::size_t position) {
      if (is_in_part(part, position, rungs.size()) &&
          std::ranges::count(plan_->finished, rung.size) == 0) {
        queue_.push_back(rung);
      }
    };
    for (std::size_t i = 0; i < rungs.size(); ++i) {
      queue(rungs[i], i);
    }
    // By a rule that gives every part the same answer, whenever it starts.
    for (const Rung& rung : added) {
      const auto nearest = std::ranges::min_element(
          rungs, {}, [&](const Rung& other) { return size_distance(other.size, rung.size); });
      queue(rung, static_cast<std::size_t>(nearest - rungs.begin()));
    }
    refinements_left_ = (rungs.size() + part.count - 1) / part.count;
  }

  /// A size that is tuned again keeps its reach. A sweep of the whole range also renews what
  /// earlier ones added to the ladder: those rungs are returned.
  std::vector<Rung> take_in_incumbents(std::vector<Rung>& rungs, bool whole_range) {
    std::vector<Rung> added;
    for (const Result& incumbent : plan_->incumbents) {
      const auto same = std::ranges::find(rungs, incumbent.size, &Rung::size);
      if (same != rungs.end() && !whole_range) {
        for (unsigned axis = 0; axis < 3; ++axis) {
          same->reach.min[axis] = std::min(same->reach.min[axis], incumbent.range.min[axis]);
          same->reach.max[axis] = std::max(same->reach.max[axis], incumbent.range.max[axis]);
        }
      } else if (same == rungs.end() && whole_range &&
                 plan_->kernel.range.contains(incumbent.size)) {
        added.push_back({incumbent.size, incumbent.range});
        planned_.push_back(incumbent.size);
      }
    }
    return added;
  }

  void defer_the_rest() const {
    for (const Rung& rung : queue_) {
      events_->failed({plan_->kernel.name, rung.size, "the budget ran out", true}, {});
    }
  }

  /// Returns whether the sweep can go on.
  bool tune(const Rung& rung) {
    const Rivals rivals = rivals_at(rung.size);
    std::vector<Policy> seeds;
    for (const auto& seed : {rivals.incumbent, rivals.neighbour}) {
      if (seed) {
        seeds.push_back(*seed);
      }
    }
    std::optional<Trials> trials;
    const auto fail = [&](const Error& error, bool deferred) {
      events_->failed({plan_->kernel.name, rung.size, error.what(), deferred},
                      trials ? trials->measurements() : std::vector<Measurement>{});
    };
    try {
      bench_->disturbance();  // What spoilt a size that failed is no concern of this one.
      trials.emplace(runner_, rung.size, seeds);
      Result result = search(*trials, rung, rivals, seeds);
      if (const Disturbance seen = bench_->disturbance(); seen != Disturbance::none) {
        keep_from_incumbents(result, seen);
      }
      results_.push_back(std::move(result));
    } catch (const SizeUnavailable& error) {
      fail(error, true);
      withdraw_condemned(incumbents_);
      withdraw_condemned(results_);
      return true;
    } catch (const BenchRefusal& error) {
      fail(error, false);
      // The same refusal twice running is about the plugin, and not about the size.
      return std::exchange(last_refusal_, error.what()) != error.what();
    } catch (const KernelIsBroken& error) {
      fail(error, false);
      return false;
    }
    withdraw_condemned(incumbents_);
    events_->tuned(results_.back(), trials->measurements());
    std::erase_if(incumbents_, [&](const Result& earlier) { return earlier.size == rung.size; });
    tuned_rungs_.push_back(rung);
    withdraw_condemned(results_);
    return true;
  }

  /// A winner from disturbed samples is better than none, but displaces no other. Throws
  /// `SizeUnavailable` if its size has one.
  void keep_from_incumbents(Result& result, Disturbance seen) {
    if (!std::exchange(warned_, true)) {
      events_->noted(
          fmt::format("{}, so timings are disturbed and replace no winner; tune again when it is "
                      "quiet",
                      describe(seen)));
    }
    withdraw_condemned(incumbents_);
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

  /// A policy that has failed at one size may fail between the checked sizes of any range. This
  /// follows no failed size: when every launch fails, the launches are not what is wrong.
  void withdraw_condemned(std::vector<Result>& winners) {
    const auto withdraw = [this](const Result& winner) {
      if (runner_.condemned(winner.policy) == nullptr) {
        return false;
      }
      events_->withdrawn(winner.size);
      events_->noted(fmt::format("withdrew {} from the sizes that it had won, since it has failed",
                                 to_text(winner.policy)));
      const auto rung = std::find_if(tuned_rungs_.begin(), tuned_rungs_.end(),
                                     [&](const Rung& tuned) { return tuned.size == winner.size; });
      if (rung != tuned_rungs_.end()) {
        queue_.push_back(*rung);
      }
      return true;
    };
    std::erase_if(winners, withdraw);
  }

  [[nodiscard]] Rivals rivals_at(const Size& size) const {
    Rivals rivals;
    const Result* served = served_winner(incumbents_, size);
    // A winner of the other cache mode has no claim on this one.
    if (served != nullptr && served->cache == plan_->options.cache) {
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

  Result search(Trials& trials, const Rung& rung, const Rivals& rivals,
                std::span<const Policy> seeds) {
    const ScreeningLimits limits{std::max(plan_->options.max_evaluations.value_or(UINT32_MAX), 1U),
                                 events_->out_of_time};
    for (int attempt = 0; attempt < most_attempts; ++attempt) {
      if (attempt == 1) {
        // A round size hides a missing guard from the default, but not from other blocks.
        awkward_sizes_.verify(subject_->default_policy(), rung.size, rung.reach);
      }
      if (trials.needs_early_verification()) {
        trials.verify(trials.ranking());
      }
      if (plan_->options.exhaustive) {
        screen_everything(trials, limits);
      } else if (attempt < 2) {
        screen_promising(trials, seeds, limits);
      }
      const bool trusting = !trials.needs_early_verification();
      Standings standings = race(trials, rivals, events_->out_of_time);
      trials.verify(finalists_to_verify(trials, standings));
      if (trusting && trials.needs_early_verification()) {
        continue;  // Wrong launches have led the search so far.
      }
      require_a_survivor(trials);
      std::erase_if(standings.contenders, [&](const Policy& policy) {
        const auto i = trials.find(policy);
        return !i || !trials.alive(*i);
      });
      if (const auto coverage = verified_coverage(trials, rung, standings)) {
        refine(rung, coverage->weak_corners);
        return result_of(trials, standings, *coverage);
      }
    }
    throw KernelIsBroken("every finalist failed; for one, {}", first_failure(trials));
  }

  /// Once in a sweep, a launch with another block joins them: a default that is wrong in a way
  /// that depends on its block can only be seen from there.
  Indices finalists_to_verify(const Trials& trials, const Standings& standings) const {
    Indices indices;
    for (const Policy& policy : standings.contenders) {
      indices.push_back(*trials.find(policy));
    }
    const Indices ranking = trials.ranking();
    const auto witness = std::find_if(ranking.begin(), ranking.end(), [&](std::size_t i) {
      return trials.launch(i).block != trials.problem().baseline.block;
    });
    if (results_.empty() && witness != ranking.end()) {
      indices.push_back(*witness);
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
    const bool bit_exact = (subject_->contract().flags & GRIDTUNE_BIT_EXACT) != 0;
    if (trials.ranking().size() == 1 && !bit_exact && trials.measurements().size() > 1) {
      throw KernelIsBroken("every candidate but the default failed; for one, {}",
                           first_failure(trials));
    }
  }

  std::optional<Coverage> verified_coverage(const Trials& trials, const Rung& rung,
                                            Standings& standings) {
    while (!standings.contenders.empty()) {
      auto coverage = cover(runner_, trials, rung, standings);
      if (!coverage || awkward_sizes_.verify(coverage->policy, rung.size, coverage->range)) {
        return coverage;
      }
      std::erase(standings.contenders, coverage->policy);
    }
    return std::nullopt;
  }

  void refine(const Rung& rung, const std::vector<Size>& weak_corners) {
    for (const Size& corner : weak_corners) {
      const double too_near = std::pow(size_distance(rung.size, corner), 0.25);
      const bool taken = std::any_of(planned_.begin(), planned_.end(), [&](const Size& size) {
        return size_distance(size, corner) <= too_near;
      });
      if (rung.refinements > 0 && refinements_left_ > 0 && !taken) {
        --refinements_left_;
        planned_.push_back(corner);
        queue_.push_back(refinement(*subject_, rung, corner));
      }
    }
  }

  [[nodiscard]] Result result_of(const Trials& trials, const Standings& standings,
                                 const Coverage& coverage) const {
    Result result = trials.result_of(coverage.policy, coverage.range);
    result.decision = standings.decision;
    result.ties = standings.ties;
    result.exhaustive = plan_->options.exhaustive && is_complete(trials);
    return result;
  }

  static bool is_complete(const Trials& trials) {
    const std::vector<Measurement> all = trials.measurements();
    return all.size() == trials.size() && std::all_of(all.begin(), all.end(), [](const auto& m) {
             return m.outcome != Outcome::ok || !m.held_out.empty();
           });
  }

  /// Last of all, since a worker that has read counters can no longer be trusted to time.
  void collect_counters() {
    try {
      for (Result& result : results_) {
        const Problem problem = runner_.problem(result.size);
        const auto counters = bench_->count(problem, std::array{result.launch, problem.baseline});
        result.counters = counters.at(0);
        result.default_counters = counters.at(1);
        events_->counted(result);
      }
    } catch (const BenchError& error) {
      events_->noted(fmt::format("no counters: {}", error.what()));
    }
  }

  const SweepPlan* plan_;
  const Subject* subject_;
  Bench* bench_;
  const SweepEvents* events_;
  Runner runner_;
  AwkwardSizes awkward_sizes_;
  std::vector<Result> incumbents_;  // those that are still served
  std::deque<Rung> queue_;
  std::vector<Rung> tuned_rungs_;
  std::vector<Size> planned_;
  std::size_t refinements_left_ = 0;
  std::vector<Result> results_;
  std::string last_refusal_;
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

void run_sweep(const SweepPlan& plan, Bench& bench, const SweepEvents& events) {
  if (plan.options.pin) {
    run_pinning(plan, *plan.options.pin, bench, events);
    return;
  }
  const Subject subject{plan.kernel, plan.target};
  WatchedBench watched{bench, plan.options.yields};
  Sweep{plan, subject, watched, events}.run();
}

}  // namespace gridtune
