#include "daemon/tuning/variants/variant_search.hpp"

#include <algorithm>

#include "client/model/text.hpp"
#include "daemon/tuning/measure/runner.hpp"

namespace gridtune {
namespace {

/// A variant that cannot launch at this size costs no evaluation, but a proposal takes CPU time.
constexpr std::size_t most_skips_per_evaluation = 20;

}  // namespace

VariantSearch::VariantSearch(const SweepPlan& plan, Family& family,
                             const FailedVariants& failed_variants, const Size& size)
    : plan_(plan),
      family_(family),
      failed_variants_(failed_variants),
      size_(size),
      search_(family.traits().space, plan.options.seed) {}

void VariantSearch::explore(std::span<const std::size_t> seeds, std::size_t evaluations,
                            const std::function<void(double)>& progressed,
                            const std::function<bool()>& out_of_time) {
  const std::size_t reference = family_.traits().reference;
  entered_.insert(reference);
  search_.reserve(reference);
  const std::size_t first_seed = seeds.empty() ? reference : seeds.front();
  // More variants are ordered than will be evaluated: some take ten times as long to compile as
  // others, and the search does not wait for those.
  const auto keep_compilers_busy = [&] {
    while (awaited_.size() < std::min(family_.compilers(), evaluations - 1) &&
           entered_.size() < most_skips_per_evaluation * evaluations) {
      const auto next = seeds.empty() ? search_.propose() : std::optional{seeds.front()};
      if (!next) {
        return;
      }
      seeds = seeds.subspan(seeds.empty() ? 0 : 1);
      enter(*next);
    }
  };
  keep_compilers_busy();
  evaluate({reference});
  if (const Measurement& usual = trials_.at(reference).measurement();
      usual.outcome != Outcome::ok) {
    throw KernelIsBroken("the default variant ({}) itself fails: {}", to_text(usual.parameters),
                         usual.detail);
  }
  while (!awaited_.empty() && trials_.size() < evaluations && !out_of_time()) {
    progressed(static_cast<double>(trials_.size()) / static_cast<double>(evaluations));
    const bool last_is_owed = trials_.size() + 1 == evaluations && awaited_.contains(first_seed);
    // An earlier size may have left orders behind.
    if (const auto built = family_.next_built();
        built && awaited_.erase(built->configuration) != 0 &&
        (!last_is_owed || built->configuration == first_seed)) {
      evaluate(*built);
      if (trials_.size() < evaluations) {
        keep_compilers_busy();
      }
    }
  }
}

void VariantSearch::enter(std::size_t configuration) {
  if (!entered_.insert(configuration).second) {
    return;
  }
  if (failed_variants_.contains(configuration) || !can_launch(configuration)) {
    search_.record(configuration, std::nullopt);
    return;
  }
  search_.reserve(configuration);
  awaited_.insert(configuration);
  family_.order(configuration);
}

bool VariantSearch::can_launch(std::size_t configuration) const {
  KernelSpec variant;
  try {
    variant.contract = family_.contract(configuration);
  } catch (const Error&) {
    return false;
  }
  return size_problem(variant, size_).empty();
}

void VariantSearch::evaluate(const Family::Built& built) {
  VariantTrial& trial =
      trials_.try_emplace(built.configuration, plan_, family_, built.configuration, size_)
          .first->second;
  built.error.empty() ? trial.evaluate() : trial.fail(Outcome::uncompiled, built.error);
  search_.record(built.configuration,
                 trial.alive() ? std::optional{trial.timed().ns} : std::nullopt);
}

VariantTrial* VariantSearch::find(std::size_t configuration) {
  const auto found = trials_.find(configuration);
  return found != trials_.end() && found->second.alive() ? &found->second : nullptr;
}

std::vector<VariantTrial*> VariantSearch::ranking() {
  std::vector<VariantTrial*> alive;
  for (auto& [configuration, trial] : trials_) {
    if (trial.alive() && !trial.measurement().bursts.empty()) {
      alive.push_back(&trial);
    }
  }
  std::ranges::stable_sort(alive, {}, [](const VariantTrial* trial) { return trial->timed().ns; });
  return alive;
}

std::vector<Measurement> VariantSearch::measurements() const {
  std::vector<Measurement> all;
  all.reserve(trials_.size());
  for (const auto& [configuration, trial] : trials_) {
    if (!trial.alive() || !trial.measurement().bursts.empty()) {
      all.push_back(trial.measurement());
    }
  }
  return all;
}

Disturbance VariantSearch::disturbance() {
  Disturbance seen = Disturbance::none;
  for (auto& [configuration, trial] : trials_) {
    seen = std::max(seen, trial.disturbance());
  }
  return seen;
}

}  // namespace gridtune
