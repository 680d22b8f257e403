#include "daemon/tuning/rewrites/rewrite_search.hpp"

#include <map>
#include <set>

#include "daemon/tuning/measure/effort.hpp"
#include "daemon/tuning/measure/statistics.hpp"
#include "daemon/tuning/measure/trials.hpp"
#include "daemon/tuning/rewrites/rewrite_space.hpp"
#include "daemon/tuning/variants/parameter_search.hpp"

namespace gridtune {
namespace {

/// A shorter kernel takes hardly more than an empty one.
constexpr double shortest_rewritten_ns = 2500;
/// No kernel sustains much more than this share of the memory's peak.
constexpr double share_at_the_limit = 0.9;
/// After the likely ones, the search takes this many steps of a few proposals, while they gain.
constexpr int most_steps = 3;
constexpr std::size_t proposals_in_a_step = 12;
constexpr double promising_speed_up = 1.01;
constexpr std::size_t finalists = 3;
constexpr int final_rounds = 3;
constexpr Margin worth_a_rewrite{0.02, 100};

bool is_at_the_limit(const RewritePlan& plan) {
  const Result& winner = plan.winner;
  const double gb_per_s = static_cast<double>(plan.least_moved_bytes) / winner.time_ns;
  // Above the peak, the kernel evidently moves fewer bytes than it was thought to.
  return winner.time_ns < shortest_rewritten_ns ||
         (!winner.fits_in_l2 && gb_per_s > share_at_the_limit * winner.peak_gb_per_s &&
          gb_per_s <= winner.peak_gb_per_s);
}

std::vector<Policy> distinct_policies(const RewritePlan& plan) {
  std::vector<Policy> policies{plan.winner.policy};
  std::vector<Launch> launches{plan.winner.launch};
  for (const Policy& policy : plan.other_policies) {
    if (const auto launch = plan.kernel.launch(policy, plan.winner.size);
        launch && std::ranges::count(launches, *launch) == 0) {
      policies.push_back(policy);
      launches.push_back(*launch);
    }
  }
  return policies;
}

class RewriteSearch {
 public:
  RewriteSearch(const RewritePlan& plan, Bench& bench, RewriteCompilers& compilers,
                const RewriteOffer& offer)
      : plan_(plan),
        bench_(bench),
        compilers_(compilers),
        offer_(offer),
        space_(plan.kernel, plan.winner.size, distinct_policies(plan), offer),
        search_(space_.space(), plan.seed),
        prepared_(bench.prepare(plan.problem)),
        effort_(plan.winner.time_ns, cache_effect(plan.kernel, plan.problem, prepared_)) {}

  std::vector<RewrittenWinner> run() {
    if (prepared_.baseline.flaw != Flaw::none) {
      return {};
    }
    explore();
    std::vector<RewrittenWinner> winners;
    if (const auto best = decide(fastest(finalists), winners)) {
      if (const auto unfolded = space_.unfolded(*best)) {
        evaluate({*unfolded}, [] { return false; });
        decide(times_.contains(*unfolded) ? std::vector{*unfolded} : Configurations{}, winners);
      }
    }
    // Folding that gains next to nothing would only narrow what is served.
    if (winners.size() == 2 && winners[0].speed_up < promising_speed_up * winners[1].speed_up) {
      winners.erase(winners.begin());
    }
    return winners;
  }

 private:
  using Configurations = std::vector<std::size_t>;

  void explore() {
    double to_beat = estimate(sample(std::nullopt)).ns;
    Configurations next = space_.likely();
    for (int step = 0; !next.empty(); ++step) {
      evaluate(std::exchange(next, {}), plan_.out_of_time);
      const Configurations best = fastest(1);
      // The first proposals are made even if the likely ones have only come close.
      const double needed = step == 0 ? 1 / promising_speed_up : promising_speed_up;
      if (step == most_steps || best.empty() || times_.at(best[0]) * needed > to_beat) {
        return;
      }
      to_beat = std::min(to_beat, times_.at(best[0]));
      while (next.size() < proposals_in_a_step && !plan_.out_of_time()) {
        const auto proposed = search_.propose();
        if (!proposed) {
          break;
        }
        search_.reserve(next.emplace_back(*proposed));
      }
    }
  }

  /// Each is timed as soon as it is compiled.
  void evaluate(const Configurations& configurations, const std::function<bool()>& out_of_time) {
    std::set<std::size_t> awaited;
    for (const std::size_t configuration : configurations) {
      if (!evaluated_.contains(configuration)) {
        awaited.insert(configuration);
        compilers_.order(configuration, space_.choice(configuration).rewrite);
      }
    }
    while (!awaited.empty() && !out_of_time()) {
      const auto built = compilers_.next_built();
      if (!built || awaited.erase(built->configuration) == 0) {
        continue;
      }
      const std::size_t configuration = built->configuration;
      const std::vector<double> samples =
          built->error.empty() ? sample(configuration) : std::vector<double>{};
      evaluated_.insert(configuration);
      if (!samples.empty()) {
        times_[configuration] = estimate(samples).ns;
      }
      search_.record(configuration,
                     samples.empty() ? std::nullopt : std::optional{times_[configuration]});
    }
  }

  [[nodiscard]] Problem problem_with(const Rewrite& rewrite) const {
    Problem problem = plan_.problem;
    problem.rewrite = rewrite;
    return problem;
  }

  [[nodiscard]] bool is_ruled_out(const Rewrite& rewrite) const {
    return depends_on_order_ && rewrite.moves_threads();
  }

  /// Of a configuration, or else of the winner's own code. A rewrite that fails gives none.
  std::vector<double> sample(std::optional<std::size_t> configuration) {
    const auto time = [this](const Problem& problem, const Launch& launch) {
      const std::array bursts{effort_.settled_burst(launch, 0)};
      return bench_.burst(problem, bursts, effort_.rounds_per_step()).at(0).samples;
    };
    if (!configuration) {
      std::vector<double> samples = time(plan_.problem, plan_.winner.launch);
      return !samples.empty() ? samples : throw BenchRefusal("the winner gave no sample");
    }
    const RewriteChoice choice = space_.choice(*configuration);
    try {
      return is_ruled_out(choice.rewrite) ? std::vector<double>{}
                                          : time(problem_with(choice.rewrite), choice.launch);
    } catch (const BenchFault&) {
      depends_on_order_ = true;
    } catch (const BenchRefusal&) {  // NOLINT(bugprone-empty-catch): the driver refuses that one.
    }
    return {};
  }

  [[nodiscard]] Configurations fastest(std::size_t count) const {
    Configurations order;
    std::ranges::transform(times_, std::back_inserter(order),
                           [](auto& each) { return each.first; });
    std::ranges::stable_sort(order, {}, [this](std::size_t each) { return times_.at(each); });
    order.resize(std::min(order.size(), count));
    return order;
  }

  /// Times the entrants and the winner in turn. Adds the fastest that clearly gains and is right.
  std::optional<std::size_t> decide(Configurations entrants,
                                    std::vector<RewrittenWinner>& winners) {
    std::erase_if(entrants, [this](std::size_t each) {
      return times_.at(each) > promising_speed_up * plan_.winner.time_ns;
    });
    std::vector<double> own;
    std::map<std::size_t, std::vector<double>> samples;
    for (int round = 0; round < (effort_.slow() ? 2 : final_rounds) && !entrants.empty(); ++round) {
      std::ranges::copy(sample(std::nullopt), std::back_inserter(own));
      for (const std::size_t each : entrants) {
        std::ranges::copy(sample(each), std::back_inserter(samples[each]));
      }
    }
    std::erase_if(entrants, [&](std::size_t each) { return samples[each].empty(); });
    std::ranges::stable_sort(entrants, {},
                             [&](std::size_t each) { return estimate(samples[each]).ns; });
    for (const std::size_t each : entrants) {
      const Estimate before = estimate(own);
      const Estimate after = estimate(samples[each]);
      if (const RewriteChoice choice = space_.choice(each);
          significantly_faster(after, before, worth_a_rewrite) &&
          before.ns - after.ns >= plan_.least_saving_ns && is_right(choice)) {
        winners.push_back({choice.rewrite, choice.policy, {}, {}, before.ns / after.ns});
        return each;
      }
    }
    return std::nullopt;
  }

  /// Its output may differ, within the tolerance, only if the baseline's own does from run to run.
  bool is_right(const RewriteChoice& choice) {
    if (is_ruled_out(choice.rewrite)) {
      return false;
    }
    if (!has_enough_inputs_) {
      has_enough_inputs_ = !plan_.add_inputs || plan_.add_inputs(offer_);
    }
    if (!*has_enough_inputs_) {
      return false;
    }
    Verdict verdict{Flaw::rejected};
    try {
      verdict = bench_.verify(problem_with(choice.rewrite), std::array{choice.launch}).at(0);
    } catch (const BenchFault&) {
      depends_on_order_ = true;
    }
    const bool passes =
        verdict.flaw == Flaw::none && (verdict.bit_identical || !prepared_.baseline.bit_identical);
    depends_on_order_ = depends_on_order_ || (!passes && !offer_.may_fuse);
    return passes;
  }

  const RewritePlan& plan_;
  Bench& bench_;
  RewriteCompilers& compilers_;
  const RewriteOffer& offer_;
  RewriteSpace space_;
  ParameterSearch search_;
  Prepared prepared_;
  Effort effort_;
  std::set<std::size_t> evaluated_;
  std::map<std::size_t, double> times_;  // of those that have run
  std::optional<bool> has_enough_inputs_;
  /// One order of its threads has gone wrong, as with a data race, so another may go right by
  /// chance.
  bool depends_on_order_ = false;
};

}  // namespace

std::vector<RewrittenWinner> search_rewrites(const RewritePlan& plan, Bench& bench,
                                             RewriteCompilers& compilers) try {
  if (plan.winner.disturbed || is_at_the_limit(plan) || plan.out_of_time()) {
    return {};
  }
  RewriteOffer offer = bench.offer_rewrites(plan.problem);
  if (!offer.obstacle.empty() || (offer.may_fuse && !plan.add_inputs)) {
    return {};
  }
  offer.sizes.resize(plan.may_fold ? offer.sizes.size() : 0);
  std::vector<RewrittenWinner> winners = RewriteSearch{plan, bench, compilers, offer}.run();
  if (bench.disturbance() != Disturbance::none) {
    return {};
  }
  std::ranges::for_each(winners, [&compilers](RewrittenWinner& each) { compilers.keep(each); });
  return winners;
} catch (const BenchError&) {
  return {};
}

}  // namespace gridtune
