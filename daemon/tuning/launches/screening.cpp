#include "daemon/tuning/launches/screening.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "daemon/tuning/launches/surrogate.hpp"

namespace gridtune {
namespace {

// The model's own cost grows with the square of this, and its picks stop improving before it.
constexpr std::size_t most_guided_evaluations = 128;
// A batch is the unit of cancelling, so it should end within about this.
constexpr double longest_batch_ns = 200e6;

float log2_of(std::uint64_t n) { return static_cast<float>(std::log2(static_cast<double>(n))); }

/// What makes two launches behave alike on any GPU, each divided by a change that matters.
std::vector<std::vector<float>> features_of(const Trials& trials) {
  const KernelOnDevice& kernel = trials.kernel();
  const double sm_count = kernel.target().device.model.sm_count;
  std::vector<std::vector<float>> features(7, std::vector<float>(trials.size()));
  for (std::size_t i = 0; i < trials.size(); ++i) {
    const Launch& launch = trials.launch(i);
    const double per_sm = static_cast<double>(launch.blocks()) / sm_count;
    const double waves = per_sm / kernel.resident_blocks(launch);
    const double filled = waves / std::ceil(waves) * kernel.occupancy(launch);
    features[0][i] = log2_of(launch.block.x) / 3;
    features[1][i] = log2_of(launch.block.y) / 3;
    features[2][i] = log2_of(launch.block.volume()) / 3;
    features[3][i] = log2_of(launch.blocks()) / 4;
    features[4][i] = (log2_of(launch.blocks()) + log2_of(launch.block.volume())) / 3;
    features[5][i] = static_cast<float>(filled / 0.6);
    features[6][i] = std::has_single_bit(launch.block.volume()) ? 0.25F : 0.0F;
  }
  return features;
}

/// For 128 to 1024 threads, the allowed block that is nearest in size and in shape to the default:
/// with one resident wave, as the occupancy API would have it, and with an exact grid.
std::vector<Policy> occupancy_seeds(const Trials& trials) {
  const KernelOnDevice& kernel = trials.kernel();
  const Dim3 habit = kernel.default_policy().block;
  std::vector<Policy> seeds;
  for (const std::uint64_t threads : {1024U, 256U, 128U, 512U}) {
    const auto distance = [&](Dim3 block) {
      return (4 * std::abs(log2_of(block.volume()) - log2_of(threads))) +
             std::abs(log2_of(block.x) - log2_of(std::max(habit.x, warp_size))) +
             (std::abs(log2_of(block.y) - log2_of(habit.y)) / 2);
    };
    const auto block = std::min_element(kernel.blocks().begin(), kernel.blocks().end(),
                                        [&](Dim3 a, Dim3 b) { return distance(a) < distance(b); });
    if (block == kernel.blocks().end()) {
      break;
    }
    if (const auto exact = kernel.launch(Policy::exact(*block), trials.problem().size)) {
      seeds.push_back(Policy::capped(*block, kernel.resident_blocks(*exact)));
      seeds.push_back(Policy::exact(*block));
    }
  }
  return seeds;
}

Indices first_batch(const Trials& trials, std::span<const Policy> seeds, std::size_t most) {
  std::vector<Policy> policies{trials.kernel().default_policy()};
  policies.insert(policies.end(), seeds.begin(), seeds.end());
  const std::vector<Policy> usual = occupancy_seeds(trials);
  policies.insert(policies.end(), usual.begin(), usual.end());
  Indices batch;
  for (const Policy& policy : policies) {
    const auto i = trials.find(policy);
    if (i && !trials.tried(*i) && std::find(batch.begin(), batch.end(), *i) == batch.end()) {
      batch.push_back(*i);
    }
  }
  batch.resize(std::min(batch.size(), most));
  return batch;
}

/// In an order that mixes the blocks, so that one faulty block does not look like a faulty kernel.
Indices untried(const Trials& trials) {
  Indices rest;
  for (std::size_t i = 0; i < trials.size(); ++i) {
    if (!trials.tried(i)) {
      rest.push_back(i);
    }
  }
  constexpr std::uint32_t golden_ratio = 0x9e3779b9;
  std::sort(rest.begin(), rest.end(), [](std::size_t a, std::size_t b) {
    return static_cast<std::uint32_t>(a * golden_ratio) <
           static_cast<std::uint32_t>(b * golden_ratio);
  });
  return rest;
}

std::size_t evaluations_left(const Trials& trials, const ScreeningLimits& limits) {
  return limits.evaluations - std::min(limits.evaluations, trials.evaluations());
}

void screen_guided(Trials& trials, const ScreeningLimits& limits, double spent_ns) {
  Surrogate surrogate{features_of(trials)};
  for (std::size_t i = 0; i < trials.size(); ++i) {
    if (trials.tried(i)) {
      surrogate.take(i);
    }
  }
  const std::size_t last = surrogate.taken().size() + most_guided_evaluations;
  while (!limits.out_of_time() && !trials.ranking().empty()) {
    const Effort effort = trials.effort();
    const double each = effort.screening_cost_ns(trials.screened_ns(trials.ranking().front()));
    const double affordable = std::max(0.0, effort.screening_budget_ns() - spent_ns) / each;
    const std::size_t taken = surrogate.taken().size();
    // Growing batches: the model learns most early on, and each batch costs a round trip.
    const std::size_t count = std::min({static_cast<std::size_t>(affordable), last - taken,
                                        effort.slow() ? 2 : std::max<std::size_t>(6, taken / 2),
                                        evaluations_left(trials, limits)});
    std::vector<double> times(taken);
    std::transform(surrogate.taken().begin(), surrogate.taken().end(), times.begin(),
                   [&](std::size_t i) { return trials.screened_ns(i); });
    const Indices batch = surrogate.propose(times, count);
    if (batch.empty()) {
      return;
    }
    spent_ns += trials.screen(batch);
  }
}

}  // namespace

void screen_promising(Trials& trials, std::span<const Policy> seeds,
                      const ScreeningLimits& limits) {
  const Indices first = first_batch(trials, seeds, evaluations_left(trials, limits));
  const double spent_ns = trials.screen(first);
  const Indices ranking = trials.ranking();
  if (ranking.empty() || limits.out_of_time()) {
    return;
  }
  // Across a whole space, the mean launch takes about twice as long as a middling seed.
  const Effort effort = trials.effort();
  const double each = effort.screening_cost_ns(2 * trials.screened_ns(ranking[ranking.size() / 2]));
  const Indices rest = untried(trials);
  if (rest.size() <= evaluations_left(trials, limits) &&
      spent_ns + (each * static_cast<double>(rest.size())) <= effort.screening_budget_ns()) {
    trials.screen(rest);
  } else {
    // Seeds that are many times slower than the best must leave the search some of its budget.
    const double kept = effort.slow() ? 0 : effort.screening_budget_ns() / 2;
    screen_guided(trials, limits, std::min(spent_ns, effort.screening_budget_ns() - kept));
  }
}

void screen_everything(Trials& trials, const ScreeningLimits& limits) {
  constexpr std::uint32_t screening_rounds = 2;
  constexpr std::uint32_t burst_rounds = 4;
  const auto in_batches = [&](const Indices& all, auto measure) {
    const Indices ranking = trials.ranking();
    const double typical = ranking.empty() ? 1 : trials.screened_ns(ranking[ranking.size() / 2]);
    const auto most = static_cast<std::size_t>(
        std::clamp(longest_batch_ns / (4 * burst_rounds * typical), 1.0, 64.0));
    Indices batch;
    for (std::size_t n = 0; n < all.size() && !limits.out_of_time(); ++n) {
      batch.push_back(all[n]);
      if (batch.size() == most || n + 1 == all.size()) {
        measure(std::exchange(batch, {}));
      }
    }
  };

  if (!trials.tried(Trials::baseline)) {
    trials.screen({Trials::baseline}, screening_rounds);
  }
  Indices rest = untried(trials);
  rest.resize(std::min(rest.size(), evaluations_left(trials, limits)));
  in_batches(rest, [&](const Indices& batch) {
    trials.verify(batch);
    trials.screen(batch, screening_rounds);
  });
  Indices untimed = trials.ranking();
  std::erase_if(untimed, [&](std::size_t i) { return trials.burst_samples(i) != 0; });
  in_batches(untimed, [&](const Indices& batch) {
    trials.burst(batch, burst_rounds);
    trials.burst_held_out(batch, burst_rounds);
  });
}

}  // namespace gridtune
