#include "daemon/tuning/rewrites/rewrite_search.hpp"

#include <map>
#include <set>

#include "daemon/tuning/measure/effort.hpp"
#include "daemon/tuning/measure/rewrite_check.hpp"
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
/// Less data than this many times L2 stays there in any order. Of more, too little is left there.
constexpr double least_alternated_caches = 0.5;
constexpr double most_alternated_caches = 24;
/// A kernel that uses less of the memory's peak waits for something else.
constexpr double least_alternated_share = 0.2;

double gb_per_s(const RewritePlan& plan) {
  return static_cast<double>(plan.least_moved_bytes) / plan.winner.time_ns;
}

bool may_reuse_cache(const RewritePlan& plan) {
  const double caches = static_cast<double>(plan.least_moved_bytes) /
                        static_cast<double>(plan.kernel.target().device.l2_bytes);
  return plan.may_alternate && plan.problem.cache == CacheMode::warm &&
         caches > least_alternated_caches && caches < most_alternated_caches &&
         gb_per_s(plan) > least_alternated_share * plan.winner.peak_gb_per_s;
}

bool is_at_the_limit(const RewritePlan& plan) {
  const Result& winner = plan.winner;
  // Above the peak, the kernel evidently moves fewer bytes than it was thought to.
  return !winner.fits_in_l2 && gb_per_s(plan) > share_at_the_limit * winner.peak_gb_per_s &&
         gb_per_s(plan) <= winner.peak_gb_per_s;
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
        space_(plan.kernel, plan.winner.size, distinct_policies(plan), offer),
        search_(space_.space(), plan.seed),
        prepared_(bench.prepare(plan.problem)),
        effort_(plan.winner.time_ns, cache_effect(plan.kernel, plan.problem, prepared_)) {}

  RewriteFindings run() try {
    if (prepared_.baseline.flaw != Flaw::none) {
      return {};
    }
    if (!is_at_the_limit(plan_)) {
      explore();
    }
    try_other_order();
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
    return {std::move(winners)};
  } catch (const BenchError&) {
    return {.is_refuted = is_refuted_};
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

  /// An alternating order gains about as much whatever else is done, so it is tried last.
  void try_other_order() {
    Configurations others;
    const auto add = [&others](std::optional<std::size_t> found) {
      if (found) {
        others.push_back(*found);
      }
    };
    add(space_.only_alternating());
    for (const std::size_t each : fastest(finalists)) {
      add(space_.in_other_order(each));
    }
    evaluate(others, [this] { return effort_.slow() && plan_.out_of_time(); });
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

  /// Of a configuration, or else of the winner's own code. A rewrite that is refused gives none.
  std::vector<double> sample(std::optional<std::size_t> configuration) {
    const auto time = [this](const Problem& problem, const Launch& launch) {
      std::array bursts{effort_.settled_burst(launch, 0)};
      // An even count has each order equally often. Every burst gets it, so all have one overhead.
      bursts[0].launches += may_reuse_cache(plan_) ? bursts[0].launches % 2 : 0;
      return bench_.burst(problem, bursts, effort_.rounds_per_step()).at(0).samples;
    };
    if (!configuration) {
      std::vector<double> samples = time(plan_.problem, plan_.winner.launch);
      return !samples.empty() ? samples : throw BenchRefusal("the winner gave no sample");
    }
    const RewriteChoice choice = space_.choice(*configuration);
    try {
      return running(choice, [&](const Problem& problem) { return time(problem, choice.launch); });
    } catch (const BenchRefusal&) {
      return {};
    }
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

  bool is_right(const RewriteChoice& choice) {
    plan_.add_inputs();
    const std::optional<bool> passes = running(choice, [&](const Problem& problem) {
      return is_rewrite_right(bench_, problem, choice.launch, prepared_.baseline);
    });
    if (passes == false) {
      // If its threads are right in their own places, then their order is to blame.
      const Rewrite in_place{.block = choice.rewrite.block,
                             .dimensions = choice.rewrite.dimensions,
                             .folded = choice.rewrite.folded};
      is_refuted_ = choice.rewrite.moves_threads() &&
                    is_rewrite_right(bench_, problem_with(in_place), choice.launch,
                                     prepared_.baseline) == true;
      throw BenchRefusal("a rewrite gave another result");
    }
    return passes.has_value();
  }

  template <class Work>
  std::invoke_result_t<Work, Problem> running(const RewriteChoice& choice, const Work& work) try {
    return work(problem_with(choice.rewrite));
  } catch (const BenchFault& fault) {
    // A hang may be only a rewrite that is very slow.
    is_refuted_ = choice.rewrite.moves_threads() && fault.outcome() == Outcome::crashed;
    throw;
  }

  const RewritePlan& plan_;
  Bench& bench_;
  RewriteCompilers& compilers_;
  RewriteSpace space_;
  ParameterSearch search_;
  Prepared prepared_;
  Effort effort_;
  std::set<std::size_t> evaluated_;
  std::map<std::size_t, double> times_;  // of those that have run
  bool is_refuted_ = false;
};

}  // namespace

RewriteFindings search_rewrites(const RewritePlan& plan, Bench& bench,
                                RewriteCompilers& compilers) try {
  if (plan.winner.disturbed || plan.winner.time_ns < shortest_rewritten_ns ||
      (is_at_the_limit(plan) && !may_reuse_cache(plan)) || plan.out_of_time()) {
    return {};
  }
  RewriteOffer offer = bench.offer_rewrites(plan.problem);
  if (!offer.obstacle.empty()) {
    return {};
  }
  offer.sizes.resize(plan.may_fold ? offer.sizes.size() : 0);
  offer.order_obstacle = may_reuse_cache(plan) ? offer.order_obstacle : "it would not gain";
  RewriteFindings found = RewriteSearch{plan, bench, compilers, offer}.run();
  if (!found.winners.empty() && bench.disturbance() != Disturbance::none) {
    return {};
  }
  std::ranges::for_each(found.winners,
                        [&compilers](RewrittenWinner& each) { compilers.keep(each); });
  return found;
} catch (const BenchError&) {
  return {};
}

}  // namespace gridtune
