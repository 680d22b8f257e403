#include "daemon/tuning/measure/trials.hpp"

#include <algorithm>
#include <array>
#include <limits>
#include <utility>

namespace gridtune {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();

/// The indices below `count` whose time is finite.
template <class Time>
Indices fastest_first(std::size_t count, Time time_of) {
  std::vector<std::pair<double, std::size_t>> timed;
  for (std::size_t i = 0; i < count; ++i) {
    if (const double ns = time_of(i); ns != infinity) {
      timed.emplace_back(ns, i);
    }
  }
  std::sort(timed.begin(), timed.end());
  Indices order(timed.size());
  std::transform(timed.begin(), timed.end(), order.begin(), [](auto& t) { return t.second; });
  return order;
}

}  // namespace

CacheEffect cache_effect(const KernelOnDevice& kernel, const Problem& problem,
                         const Prepared& prepared) {
  const std::uint64_t l2 = kernel.target().device.l2_bytes;
  // Beyond four times L2, too little of the data stays cached to favour the next launch.
  if (problem.cache == CacheMode::cold || prepared.bytes > 4 * l2) {
    return CacheEffect::none;
  }
  const bool near_l2 = 4 * prepared.bytes > l2 && 2 * prepared.bytes < 3 * l2;
  return near_l2 ? CacheEffect::settling : CacheEffect::carried;
}

Trials::Trials(LaunchRunner& runner, const Size& size, std::span<const Policy> extra)
    : runner_(&runner),
      problem_(runner.problem(size)),
      prepared_(runner.prepare_verifiable(problem_)) {
  for (Candidate& candidate : enumerate_candidates(kernel(), size, extra)) {
    Measurement record{candidate.policies.front(), candidate.launch};
    trials_.push_back({std::move(candidate.policies), std::move(record)});
  }
  trials_[baseline].verified = true;
  trials_[baseline].bit_identical = prepared_.baseline.bit_identical;
}

Effort Trials::effort() const {
  double best = infinity;
  for (std::size_t i = 0; i < size(); ++i) {
    best = std::min(best, screened_ns(i));
  }
  return {best != infinity ? best : std::max(prepared_.baseline_ns, 1.0),
          cache_effect(kernel(), problem_, prepared_)};
}

std::vector<Policy> Trials::policies(std::size_t i) const {
  std::vector<Policy> trusted = trials_[i].policies;
  std::erase_if(trusted, [&](const Policy& p) { return runner_->banned(p) != nullptr; });
  return trusted;
}

std::optional<std::size_t> Trials::find(const Policy& policy) const {
  for (std::size_t i = 0; i < size(); ++i) {
    const auto& policies = trials_[i].policies;
    if (std::find(policies.begin(), policies.end(), policy) != policies.end()) {
      return runner_->banned(policy) == nullptr ? std::optional{i} : std::nullopt;
    }
  }
  return std::nullopt;
}

bool Trials::failed(std::size_t i) const {
  const Trial& trial = trials_[i];
  return trial.record.outcome != Outcome::ok ||
         std::all_of(trial.policies.begin(), trial.policies.end(),
                     [&](const Policy& policy) { return runner_->banned(policy) != nullptr; });
}

bool Trials::alive(std::size_t i) const {
  return !trials_[i].record.screening.empty() && !failed(i);
}

double Trials::screened_ns(std::size_t i) const {
  const auto& samples = trials_[i].record.screening;
  return alive(i) ? *std::min_element(samples.begin(), samples.end()) : infinity;
}

Indices Trials::ranking() const {
  return fastest_first(size(), [this](std::size_t i) { return screened_ns(i); });
}

Indices Trials::ranking_by_bursts() const {
  return fastest_first(size(), [this](std::size_t i) {
    return burst_samples(i) != 0 && alive(i) ? timed(i).ns : infinity;
  });
}

Indices Trials::not_failed(const Indices& indices) const {
  Indices kept = indices;
  std::erase_if(kept, [this](std::size_t i) { return failed(i); });
  return kept;
}

std::vector<Launch> Trials::launches(const Indices& indices) const {
  std::vector<Launch> list(indices.size());
  std::transform(indices.begin(), indices.end(), list.begin(),
                 [this](std::size_t i) { return launch(i); });
  return list;
}

double Trials::screen(const Indices& indices, std::uint32_t rounds) {
  for (const std::size_t i : indices) {
    evaluations_ += trials_[i].tried || failed(i) ? 0 : 1;
    trials_[i].tried = true;
  }
  if (needs_early_verification()) {
    verify(indices);
  }
  const Effort planned = effort();
  const Indices batch = not_failed(indices);
  const auto timings = runner_->screen(problem_, launches(batch), planned.warm_ups(), rounds);
  double spent = 0;
  for (std::size_t n = 0; n < batch.size(); ++n) {
    record(batch[n], timings.at(n), &Measurement::screening);
    spent += alive(batch[n]) ? planned.screening_cost_ns(screened_ns(batch[n])) : 0;
  }
  return spent;
}

void Trials::burst(const Indices& indices, std::uint32_t rounds) {
  burst_into(&Measurement::bursts, indices, rounds);
}

std::optional<PairedTiming> Trials::time_pair(std::size_t challenger, std::size_t holder,
                                              bool holder_first) {
  const Effort planned = effort();
  const std::size_t place = holder_first ? 1 : 0;
  std::array<Burst, 2> bursts;
  bursts[place] = planned.settled_burst(launch(challenger), 0);
  bursts[1 - place] = planned.settled_burst(launch(holder), 0);
  const auto timings = runner_->burst(problem_, bursts, planned.rounds_per_step());
  if (timings.at(0).samples.empty() || timings.at(1).samples.empty()) {
    return std::nullopt;
  }
  return PairedTiming{std::ranges::min(timings[place].samples),
                      std::ranges::min(timings[1 - place].samples)};
}

void Trials::burst_held_out(const Indices& indices, std::uint32_t rounds) {
  burst_into(&Measurement::held_out, indices, rounds);
}

void Trials::burst_into(Samples samples, const Indices& indices, std::uint32_t rounds) {
  // Samples are comparable only if their bursts are sized alike, so the first sizing stays.
  if (!burst_effort_) {
    burst_effort_ = effort();
  }
  Indices batch = indices;
  std::erase_if(batch, [this](std::size_t i) { return !alive(i); });
  std::vector<Burst> bursts(batch.size());
  std::transform(batch.begin(), batch.end(), bursts.begin(), [&](std::size_t i) {
    return rounds > 1 ? burst_effort_->settled_burst(launch(i), screened_ns(i))
                      : burst_effort_->burst(launch(i), screened_ns(i));
  });
  const auto timings = runner_->burst(problem_, bursts, rounds);
  for (std::size_t n = 0; n < batch.size(); ++n) {
    record(batch[n], timings.at(n), samples);
  }
}

void Trials::verify(const Indices& indices) {
  Indices batch;
  for (const std::size_t i : not_failed(indices)) {
    if (!std::exchange(trials_[i].verified, true)) {
      batch.push_back(i);
    }
  }
  const auto checks = runner_->verify(problem_, launches(batch));
  for (std::size_t n = 0; n < batch.size(); ++n) {
    trials_[batch[n]].bit_identical = checks.at(n).bit_identical;
    if (checks[n].outcome != Outcome::ok) {
      fail(batch[n], checks[n]);
    }
  }
}

void Trials::record(std::size_t i, const Timing& timing, Samples samples) {
  std::vector<double>& kept = trials_[i].record.*samples;
  std::copy_if(timing.samples.begin(), timing.samples.end(), std::back_inserter(kept),
               [](double ns) { return ns > 0 && ns != infinity; });
  if (timing.outcome != Outcome::ok && timing.outcome != Outcome::untimed) {
    fail(i, {timing.outcome, timing.detail});
  } else if (kept.empty()) {
    fail(i, {Outcome::untimed, timing.detail.empty() ? "it gave no usable sample" : timing.detail});
  }
}

void Trials::fail(std::size_t i, const Check& check) {
  trials_[i].record.outcome = check.outcome;
  trials_[i].record.detail = check.detail;
  if (check.outcome != Outcome::untimed && check.outcome != Outcome::rejected) {
    runner_->ban(problem_.size, launch(i), check);
  }
}

Result Trials::result_of(const Policy& policy, const SizeRange& range) const {
  const std::size_t winner = find(policy).value();
  const Device& device = kernel().target().device;
  return {.kernel = kernel().spec().name,
          .device = device.model.name,
          .size = problem_.size,
          .range = range,
          .policy = policy,
          .launch = launch(winner),
          .default_policy = kernel().default_policy(),
          .time_ns = timed(winner).ns,
          .default_time_ns = timed(baseline).ns,
          .evaluations = static_cast<std::uint32_t>(evaluations_),
          .candidates = static_cast<std::uint32_t>(size()),
          .bit_identical = winner == baseline || trials_[winner].bit_identical,
          .cache = problem_.cache,
          .timer = kernel().target().timer,
          .occupancy = kernel().occupancy(launch(winner)),
          .moved_bytes = prepared_.moved_bytes,
          .peak_gb_per_s = device.peak_gb_per_s,
          .fits_in_l2 = prepared_.bytes != 0 && prepared_.bytes <= device.l2_bytes};
}

std::vector<Measurement> Trials::measurements() const {
  std::vector<Measurement> all;
  for (std::size_t i = 0; i < size(); ++i) {
    if (!trials_[i].tried && !trials_[i].verified) {
      continue;
    }
    Measurement& record = all.emplace_back(trials_[i].record);
    if (record.outcome == Outcome::ok && failed(i)) {
      const Check& elsewhere = *runner_->banned(record.policy);
      record.outcome = elsewhere.outcome;
      record.detail = elsewhere.detail;
    }
  }
  return all;
}

}  // namespace gridtune
