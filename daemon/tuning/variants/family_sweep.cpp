#include "daemon/tuning/variants/family_sweep.hpp"

#include <algorithm>
#include <deque>

#include "client/model/add_once.hpp"
#include "client/model/text.hpp"
#include "daemon/tuning/measure/diagnosis.hpp"
#include "daemon/tuning/measure/runner.hpp"
#include "daemon/tuning/variants/variant_field.hpp"

namespace gridtune {
namespace {

/// A later size starts with this many of its neighbour's best, and adds a share of the budget.
constexpr std::size_t inherited_variants = 16;
constexpr std::size_t later_share = 4;
constexpr std::size_t finalists = 4;
constexpr int final_rounds = 3;
/// Two variants never share a graph, so their times compare less finely than two launches' do.
constexpr Margin worth_a_change{0.02, 40};

bool is_condemning(Outcome outcome) {
  return outcome != Outcome::ok && outcome != Outcome::rejected && outcome != Outcome::untimed;
}

class FamilySweep {
 public:
  FamilySweep(const SweepPlan& plan, Family& family, const SweepEvents& events)
      : plan_(plan),
        family_(family),
        traits_(family.traits()),
        events_(events),
        reference_(plan.kernel, plan.target),
        served_(plan.incumbents) {}

  void run() {
    leave_out_failed_variants();
    queue_rungs();
    for (std::size_t done = 0; !queue_.empty(); ++done) {
      const Rung rung = queue_.front();
      queue_.pop_front();
      if (done > 0 && events_.out_of_time()) {
        events_.failed({plan_.kernel.name, rung.size, "the budget ran out", true}, {});
      } else if (!tune(rung, done)) {
        return;
      }
    }
    if (plan_.options.counters) {
      collect_counters();
    }
  }

 private:
  struct Tuned {
    Rung rung;
    std::vector<std::size_t> best;
  };

  void leave_out_failed_variants() {
    for (const FailedChoice& choice : plan_.failed) {
      const Result named{.parameters = choice.parameters};
      if (const auto index = index_of(&named); index && *index != traits_.reference) {
        failed_variants_.insert(*index);
      }
    }
    if (!failed_variants_.empty()) {
      events_.noted(
          "left out variants that have failed verification before; `gridtune check` tries them "
          "again");
    }
  }

  /// Largest first: that one gets the whole budget, and says most about the others.
  void queue_rungs() {
    const std::vector<Rung> rungs = planned_rungs(reference_, plan_.sizes);
    for (std::size_t i = 0; i < rungs.size(); ++i) {
      if (is_in_part(plan_.options.part, i, rungs.size()) &&
          std::ranges::count(plan_.finished, rungs[i].size) == 0) {
        queue_.push_front(rungs[i]);
      }
    }
  }

  /// Returns whether the sweep can go on.
  bool tune(const Rung& rung, std::size_t done) {
    const auto progressed = [&](double fraction) {
      events_.started(rung.size, (static_cast<double>(done) + fraction) /
                                     static_cast<double>(done + queue_.size() + 1));
    };
    progressed(0);
    VariantField field{plan_, family_, failed_variants_, rung.size};
    try {
      const std::vector<std::size_t> seeds = seeds_at(rung.size);
      field.explore(seeds, evaluations(seeds.size()), progressed, events_.out_of_time);
      const Result result = decide(field, rung);
      cast_out(field);
      events_.tuned(result, field.measurements());
      std::erase_if(served_, [&](const Result& earlier) { return earlier.size == rung.size; });
      served_.push_back(result);
      Tuned& tuned = tuned_.emplace_back(Tuned{rung});
      std::ranges::transform(field.ranking(), std::back_inserter(tuned.best),
                             &VariantTrial::configuration);
      tuned.best.resize(std::min(tuned.best.size(), inherited_variants));
    } catch (const SizeUnavailable& error) {
      cast_out(field);
      events_.failed({plan_.kernel.name, rung.size, error.what(), true}, field.measurements());
    } catch (const KernelIsBroken& error) {
      events_.failed({plan_.kernel.name, rung.size, error.what()}, field.measurements());
      return false;
    }
    return true;
  }

  [[nodiscard]] std::optional<std::size_t> index_of(const Result* result) const {
    const auto configuration = result != nullptr
                                   ? configuration_of(traits_.space.parameters, result->parameters)
                                   : std::nullopt;
    return configuration ? traits_.space.find(*configuration) : std::nullopt;
  }

  /// A winner of the other cache mode has no claim on this one.
  [[nodiscard]] const Result* incumbent_at(const Size& size) const {
    const Result* served = served_winner(plan_.incumbents, size);
    return served != nullptr && served->cache == plan_.options.cache ? served : nullptr;
  }

  [[nodiscard]] std::vector<std::size_t> seeds_at(const Size& size) const {
    std::vector<std::size_t> seeds;
    if (const auto incumbent = index_of(incumbent_at(size))) {
      seeds.push_back(*incumbent);
    }
    if (!tuned_.empty()) {
      const Tuned& nearest = *std::ranges::min_element(
          tuned_, {}, [&](const Tuned& t) { return size_distance(t.rung.size, size); });
      seeds.insert(seeds.end(), nearest.best.begin(), nearest.best.end());
    }
    return seeds;
  }

  [[nodiscard]] std::size_t evaluations(std::size_t seeds) const {
    const std::size_t all = traits_.space.configurations.size();
    const std::size_t budget =
        plan_.options.max_evaluations.value_or(traits_.evaluations.value_or(usual_evaluations));
    if (plan_.options.exhaustive || all <= budget) {
      return all;
    }
    // Two, so that an incumbent is always heard.
    return std::max<std::size_t>(
        tuned_.empty() ? budget : std::min(budget, seeds + (budget / later_share)),
        seeds != 0 ? 2 : 1);
  }

  /// The fastest, but the incumbent or else the default comes first unless it is clearly slower.
  std::vector<VariantTrial*> order_of_merit(VariantField& field, const Size& size) const {
    std::vector<VariantTrial*> holders;
    if (traits_.has_default) {
      holders.push_back(field.find(traits_.reference));
    }
    if (const auto incumbent = index_of(incumbent_at(size));
        incumbent && field.find(*incumbent) != nullptr) {
      holders.push_back(field.find(*incumbent));
    }
    std::vector<VariantTrial*> order = field.ranking();
    order.resize(std::min(order.size(), finalists));
    std::ranges::for_each(holders, [&order](VariantTrial* holder) { add_once(order, holder); });
    for (int round = 0; round < final_rounds && order.size() > 1; ++round) {
      std::ranges::for_each(order, &VariantTrial::time_again);
    }
    std::ranges::stable_sort(order, {},
                             [](const VariantTrial* trial) { return trial->timed().ns; });
    const Estimate best = order.front()->timed();
    for (VariantTrial* holder : holders) {
      if (!significantly_faster(best, holder->timed(), worth_a_change)) {
        std::ranges::stable_partition(order,
                                      [holder](VariantTrial* trial) { return trial == holder; });
      }
    }
    std::ranges::for_each(field.ranking(),
                          [&order](VariantTrial* other) { add_once(order, other); });
    return order;
  }

  Result decide(VariantField& field, const Rung& rung) {
    const Result* incumbent = incumbent_at(rung.size);
    for (VariantTrial* trial : order_of_merit(field, rung.size)) {
      const bool holds = index_of(incumbent) == trial->configuration();
      auto result = trial->alive()
                        ? trial->tune(rung.reach, reference_, holds ? incumbent : nullptr, events_)
                        : std::nullopt;
      VariantTrial* usual = field.find(traits_.reference);
      if (usual == nullptr) {
        throw KernelIsBroken("{}", field.trials().at(traits_.reference).measurement().detail);
      }
      if (result &&
          (trial == usual || !traits_.has_default || beats_default(*trial, *usual, *result))) {
        finish(*result, field, holds && result->policy == incumbent->policy);
        return std::move(*result);
      }
    }
    throw KernelIsBroken("every variant failed");
  }

  /// Times both in turn, and ends the range where the default is faster.
  bool beats_default(VariantTrial& winner, VariantTrial& usual, Result& result) const {
    const auto duel = [&](const Size& size, int rounds) {
      std::array<std::vector<double>, 2> samples;
      for (int round = 0; round < rounds; ++round) {
        std::ranges::copy(winner.sample(result.policy, size), std::back_inserter(samples[0]));
        std::ranges::copy(usual.sample(reference_.default_policy(), size),
                          std::back_inserter(samples[1]));
      }
      return samples[0].empty() || samples[1].empty()
                 ? std::nullopt
                 : std::optional{std::pair{estimate(samples[0]), estimate(samples[1])}};
    };
    const auto here = duel(result.size, final_rounds);
    if (!here || here->first.ns >= here->second.ns) {
      return false;
    }
    result.time_ns = here->first.ns;
    result.default_time_ns = here->second.ns;
    result.decision = Decision::faster;
    for (const Size& corner : corners_of(result.range)) {
      const auto there = corner != result.size ? duel(corner, 1) : here;
      if (!there || significantly_faster({there->second.ns}, {there->first.ns}, worth_a_change)) {
        retreat(result.range, corner, result.size);
      }
    }
    return winner.alive();
  }

  void finish(Result& result, VariantField& field, bool kept) const {
    if (!traits_.has_default) {
      result.default_time_ns.reset();
      result.decision = Decision::faster;
    }
    if (kept && result.decision != Decision::default_is_best) {
      result.decision = Decision::kept_incumbent;
    }
    result.default_policy = reference_.default_policy();
    result.evaluations = static_cast<std::uint32_t>(field.trials().size());
    result.candidates = static_cast<std::uint32_t>(traits_.space.configurations.size());
    result.ties = 0;
    if (const Disturbance seen = field.disturbance();
        seen != Disturbance::none || result.disturbed) {
      if (served_winner(served_, result.size) != nullptr) {
        throw SizeUnavailable("{}, so the winner stays", describe(seen));
      }
      result.range = {result.size, result.size};
      result.disturbed = true;
    }
  }

  /// A variant that has failed at one size may fail between the checked sizes of any range.
  void cast_out(const VariantField& field) {
    for (const auto& [configuration, trial] : field.trials()) {
      const Measurement& failed = trial.measurement();
      if (trial.alive()) {
        continue;
      }
      if (noted_.insert(failed.outcome).second) {
        events_.noted(fmt::format("left out variants that fail; for one, {}: {}",
                                  to_text(failed.parameters), failed.detail));
      }
      if (is_condemning(failed.outcome)) {
        failed_variants_.insert(configuration);
      }
      if (is_condemning(failed.outcome) && failed.outcome != Outcome::uncompiled) {
        withdraw(failed.parameters);
      }
    }
  }

  void withdraw(const Parameters& parameters) {
    std::erase_if(served_, [&](const Result& winner) {
      if (winner.parameters != parameters) {
        return false;
      }
      events_.withdrawn(winner.size);
      events_.noted(fmt::format("withdrew {} from the sizes that it had won, since it has failed",
                                to_text(parameters)));
      const auto tuned =
          std::ranges::find(tuned_, winner.size, [](const Tuned& t) { return t.rung.size; });
      if (tuned != tuned_.end()) {
        queue_.push_back(tuned->rung);
      }
      return true;
    });
  }

  /// Last of all, since a worker that has read counters can no longer be trusted to time.
  void collect_counters() {
    try {
      for (Result& result : served_) {
        if (std::ranges::any_of(tuned_,
                                [&](const Tuned& t) { return t.rung.size == result.size; })) {
          result.counters = count(index_of(&result).value(), result.launch, result.size);
          result.default_counters = count(
              traits_.reference,
              reference_.launch(reference_.default_policy(), result.size).value(), result.size);
          events_.counted(result);
        }
      }
    } catch (const BenchError& error) {
      events_.noted(fmt::format("no counters: {}", error.what()));
    }
  }

  Counters count(std::size_t configuration, const Launch& launch, const Size& size) {
    return family_.bench(configuration)
        ->count({size, launch, plan_.options.cache}, std::array{launch})
        .at(0);
  }

  const SweepPlan& plan_;
  Family& family_;
  const FamilyTraits& traits_;
  const SweepEvents& events_;
  Subject reference_;
  std::vector<Result> served_;
  std::deque<Rung> queue_;
  std::vector<Tuned> tuned_;
  FailedVariants failed_variants_;
  std::set<Outcome> noted_;
};

}  // namespace

void run_family_sweep(const SweepPlan& plan, Family& family, const SweepEvents& events) {
  FamilySweep{plan, family, events}.run();
}

}  // namespace gridtune
