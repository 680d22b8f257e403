#include <algorithm>

#include "client/model/add_once.hpp"
#include "client/model/text.hpp"
#include "daemon/tuning/launches/size_loop.hpp"
#include "daemon/tuning/measure/runner.hpp"
#include "daemon/tuning/variants/family.hpp"
#include "daemon/tuning/variants/variant_search.hpp"

namespace gridtune {
namespace {

/// Nearby sizes favour similar variants, so a later size starts with this many of its neighbour's
/// best, and adds only a quarter of the budget.
constexpr std::size_t inherited_variants = 16;
constexpr std::size_t later_share = 4;
/// The fastest few are timed again in turn, with the default and the incumbent.
constexpr std::size_t finalists = 4;
constexpr int final_rounds = 3;
/// Two variants never share a graph, so their times compare less finely than two launches' do.
constexpr Margin worth_a_change{0.02, 40};

bool is_lasting_failure(Outcome outcome) {
  return outcome != Outcome::ok && outcome != Outcome::rejected && outcome != Outcome::untimed;
}

class FamilySweep final : public SizeLoop {
 public:
  FamilySweep(const SweepPlan& plan, Family& family, SweepSink& sink)
      : SizeLoop(plan, sink),
        family_(family),
        traits_(family.traits()),
        reference_(plan.kernel, plan.target),
        served_(plan.incumbents) {
    leave_out_failed_variants();
    queue_sizes();
  }

 private:
  struct Tuned {
    Size size;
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
      sink_.noted(
          "left out variants that have failed verification before; `gridtune check` tries them "
          "again");
    }
  }

  /// The largest size goes first: it gets the whole budget, and says most about the others.
  void queue_sizes() {
    const std::vector<SizePoint> points = planned_sizes(reference_, plan_.sizes);
    for (std::size_t i = 0; i < points.size(); ++i) {
      if (is_wanted(points[i].size, i, points.size())) {
        queue_.push_front(points[i]);
      }
    }
  }

  [[nodiscard]] std::vector<Measurement> measurements() const override {
    return search_ ? search_->measurements() : std::vector<Measurement>{};
  }

  void tune(const SizePoint& point) override {
    VariantSearch& search = search_.emplace(plan_, family_, failed_variants_, point.size);
    try {
      const std::vector<std::size_t> seeds = seeds_at(point.size);
      search.explore(
          seeds, evaluations(seeds.size()), [this](double fraction) { report_progress(fraction); },
          [this] { return out_of_time(); });
      const Result result = decide(search, point);
      exclude_failed_variants(search);
      report_winner(result);
      std::erase_if(served_, [&](const Result& earlier) { return earlier.size == point.size; });
      served_.push_back(result);
      Tuned& tuned = tuned_.emplace_back(Tuned{point.size});
      std::ranges::transform(search.ranking(), std::back_inserter(tuned.best),
                             &VariantTrial::configuration);
      tuned.best.resize(std::min(tuned.best.size(), inherited_variants));
    } catch (const SizeUnavailable&) {
      exclude_failed_variants(search);
      throw;
    }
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
          tuned_, {}, [&](const Tuned& t) { return size_distance(t.size, size); });
      std::ranges::copy(nearest.best, std::back_inserter(seeds));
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
    // At least two with seeds, so that the incumbent is always measured.
    return std::max<std::size_t>(
        tuned_.empty() ? budget : std::min(budget, seeds + (budget / later_share)),
        seeds != 0 ? 2 : 1);
  }

  /// Orders the variants by time, but the incumbent or else the default comes first unless it is
  /// clearly slower.
  std::vector<VariantTrial*> ranked_variants(VariantSearch& search, const Size& size) const {
    std::vector<VariantTrial*> holders;
    if (traits_.has_default) {
      holders.push_back(search.find(traits_.reference));
    }
    if (const auto incumbent = index_of(incumbent_at(size));
        incumbent && search.find(*incumbent) != nullptr) {
      holders.push_back(search.find(*incumbent));
    }
    std::vector<VariantTrial*> order = search.ranking();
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
    std::ranges::for_each(search.ranking(),
                          [&order](VariantTrial* other) { add_once(order, other); });
    return order;
  }

  Result decide(VariantSearch& search, const SizePoint& point) {
    const Result* incumbent = incumbent_at(point.size);
    for (VariantTrial* trial : ranked_variants(search, point.size)) {
      const bool holds = index_of(incumbent) == trial->configuration();
      auto result = trial->alive()
                        ? trial->tune(point.widest, reference_, holds ? incumbent : nullptr, sink_)
                        : std::nullopt;
      VariantTrial* usual = search.find(traits_.reference);
      if (usual == nullptr) {
        throw KernelIsBroken("{}", search.trials().at(traits_.reference).measurement().detail);
      }
      if (result &&
          (trial == usual || !traits_.has_default || beats_default(*trial, *usual, *result))) {
        finish(*result, search, holds && result->policy == incumbent->policy);
        return std::move(*result);
      }
    }
    throw KernelIsBroken("every variant failed");
  }

  /// Times the winner and the default in turn, and ends the range where the default is faster.
  bool beats_default(VariantTrial& winner, VariantTrial& usual, Result& result) const {
    const auto time_pair = [&](const Size& size, int rounds) {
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
    const auto here = time_pair(result.size, final_rounds);
    if (!here || here->first.ns >= here->second.ns) {
      return false;
    }
    result.time_ns = here->first.ns;
    result.default_time_ns = here->second.ns;
    result.decision = Decision::faster;
    for (const Size& corner : corners_of(result.range)) {
      const auto there = corner != result.size ? time_pair(corner, 1) : here;
      if (!there || significantly_faster({there->second.ns}, {there->first.ns}, worth_a_change)) {
        shrink_range(result.range, corner, result.size);
      }
    }
    return winner.alive();
  }

  void finish(Result& result, VariantSearch& search, bool kept) const {
    if (!traits_.has_default) {
      result.default_time_ns.reset();
      result.decision = Decision::faster;
    }
    if (kept && result.decision != Decision::default_is_best) {
      result.decision = Decision::kept_incumbent;
    }
    result.default_policy = reference_.default_policy();
    result.evaluations = static_cast<std::uint32_t>(search.trials().size());
    result.candidates = static_cast<std::uint32_t>(traits_.space.configurations.size());
    result.ties = 0;
    if (const Disturbance seen = search.disturbance();
        seen != Disturbance::none || result.disturbed) {
      if (served_winner(served_, result.size) != nullptr) {
        throw SizeUnavailable("{}, so the winner stays", describe(seen));
      }
      result.range = {result.size, result.size};
      result.disturbed = true;
    }
  }

  /// A variant that has failed at one size may fail between the checked sizes of any range.
  void exclude_failed_variants(const VariantSearch& search) {
    for (const auto& [configuration, trial] : search.trials()) {
      const Measurement& failed = trial.measurement();
      if (trial.alive()) {
        continue;
      }
      if (noted_.insert(failed.outcome).second) {
        sink_.noted(fmt::format("left out variants that fail; for one, {}: {}",
                                to_text(failed.parameters), failed.detail));
      }
      if (is_lasting_failure(failed.outcome)) {
        failed_variants_.insert(configuration);
      }
      if (is_lasting_failure(failed.outcome) && failed.outcome != Outcome::uncompiled) {
        withdraw_variant(failed.parameters);
      }
    }
  }

  void withdraw_variant(const Parameters& parameters) {
    std::erase_if(served_, [&](const Result& winner) {
      const bool failed = winner.parameters == parameters;
      if (failed) {
        withdraw(winner, to_text(parameters));
      }
      return failed;
    });
  }

  void collect_counters() override {
    for (Result& result : served_) {
      if (std::ranges::count(tuned_, result.size, &Tuned::size) != 0) {
        result.counters = count(index_of(&result).value(), result.launch, result.size);
        result.default_counters =
            count(traits_.reference,
                  reference_.launch(reference_.default_policy(), result.size).value(), result.size);
        sink_.counters_read(result);
      }
    }
  }

  Counters count(std::size_t configuration, const Launch& launch, const Size& size) {
    return family_.bench(configuration)
        ->count({size, launch, plan_.options.cache}, std::array{launch})
        .at(0);
  }

  Family& family_;
  const FamilyTraits& traits_;
  KernelOnDevice reference_;
  std::vector<Result> served_;
  std::vector<Tuned> tuned_;
  FailedVariants failed_variants_;
  std::optional<VariantSearch> search_;  // of the current size
  std::set<Outcome> noted_;
};

}  // namespace

void run_family_sweep(const SweepPlan& plan, Family& family, SweepSink& sink) {
  FamilySweep{plan, family, sink}.run();
}

}  // namespace gridtune
