#include "daemon/tuning/measure/recording.hpp"

#include <algorithm>
#include <limits>
#include <random>
#include <utility>

#include "client/model/text.hpp"
#include "daemon/tuning/measure/statistics.hpp"

namespace gridtune {
namespace {

const RecordedSize* find_size(const RecordedKernel& kernel, const Size& size) {
  const auto found = std::find_if(kernel.sizes.begin(), kernel.sizes.end(),
                                  [&](const RecordedSize& entry) { return entry.size == size; });
  return found != kernel.sizes.end() ? &*found : nullptr;
}

}  // namespace

ReplayBench::ReplayBench(const RecordedKernel& kernel, std::string name, std::uint64_t seed)
    : kernel_(&kernel), name_(std::move(name)), seed_(seed) {}

Target ReplayBench::open() {
  Target target = kernel_->target;
  Device& device = target.device;
  device.recorded_on = std::exchange(device.model.name, std::string{replay_prefix} + name_);
  device.uuid.clear();
  return target;
}

const Measurement* ReplayBench::find(const Size& size, const Launch& launch) const {
  const RecordedSize* recorded = find_size(*kernel_, size);
  if (recorded == nullptr) {
    throw SizeUnavailable("the recording does not have size {}", to_text(size));
  }
  const auto& all = recorded->measurements;
  const auto found =
      std::find_if(all.begin(), all.end(), [&](const auto& m) { return m.launch == launch; });
  return found != all.end() ? &*found : nullptr;
}

Prepared ReplayBench::prepare(const Problem& problem) {
  const Measurement* baseline = find(problem.size, problem.baseline);
  if (baseline == nullptr || baseline->screening.empty()) {
    throw BenchRefusal("the recording lacks the default launch at size {}", to_text(problem.size));
  }
  return {{}, baseline->screening.front(), 0};
}

/// Goes round a launch's samples from a start that the seed picks.
Timing ReplayBench::draw(const Size& size, const Launch& launch,
                         std::vector<double> Measurement::* samples, std::uint32_t rounds) {
  const Measurement* recorded = find(size, launch);
  if (recorded == nullptr) {
    return {Outcome::untimed, "the recording does not have it"};
  }
  const std::vector<double>& pool = recorded->*samples;
  if (pool.empty()) {
    return {recorded->outcome != Outcome::ok ? recorded->outcome : Outcome::untimed,
            recorded->detail};
  }
  const auto [cursor, fresh] = drawn_.try_emplace(&pool);
  if (fresh) {
    cursor->second = std::minstd_rand{static_cast<std::uint32_t>(
                         ((seed_ + 1) * 0x9e3779b97f4a7c15 * drawn_.size()) >> 33U)}() >>
                     8U;
  }
  Timing timing;
  for (std::uint32_t round = 0; round < rounds; ++round) {
    timing.samples.push_back(pool[cursor->second++ % pool.size()]);
  }
  return timing;
}

std::vector<Timing> ReplayBench::screen(const Problem& problem, std::span<const Launch> launches,
                                        std::uint32_t /*warm_ups*/, std::uint32_t rounds) {
  std::vector<Timing> timings;
  for (const Launch& launch : launches) {
    timings.push_back(draw(problem.size, launch, &Measurement::screening, rounds));
  }
  return timings;
}

std::vector<Timing> ReplayBench::burst(const Problem& problem, std::span<const Burst> bursts,
                                       std::uint32_t rounds) {
  std::vector<Timing> timings;
  for (const Burst& entry : bursts) {
    timings.push_back(draw(problem.size, entry.launch, &Measurement::bursts, rounds));
  }
  return timings;
}

std::vector<Verdict> ReplayBench::verify(const Problem& problem, std::span<const Launch> launches) {
  std::vector<Verdict> verdicts;
  for (const Launch& launch : launches) {
    const Measurement* recorded = find(problem.size, launch);
    if (recorded != nullptr && recorded->outcome == Outcome::ok) {
      verdicts.emplace_back();
    } else {
      verdicts.push_back(
          {.flaw = Flaw::rejected,
           .message = recorded != nullptr ? recorded->detail : "the recording does not have it"});
    }
  }
  return verdicts;
}

std::vector<Counters> ReplayBench::count(const Problem& /*problem*/,
                                         std::span<const Launch> /*launches*/) {
  throw BenchRefusal("a recording has none");
}

std::optional<double> held_out_regret(const RecordedKernel& kernel, const Result& result) {
  const RecordedSize* recorded = find_size(kernel, result.size);
  if (recorded == nullptr) {
    return std::nullopt;
  }
  std::optional<double> own;
  double best = std::numeric_limits<double>::infinity();
  for (const Measurement& measurement : recorded->measurements) {
    if (measurement.outcome == Outcome::ok && !measurement.held_out.empty()) {
      const double ns = estimate(measurement.held_out).ns;
      best = std::min(best, ns);
      own = measurement.launch == result.launch ? ns : own;
    }
  }
  return own ? std::optional{(*own / best) - 1} : std::nullopt;
}

}  // namespace gridtune
