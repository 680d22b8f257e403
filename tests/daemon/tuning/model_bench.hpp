// A fake bench whose times come from a formula, and a harness that sweeps it.
#pragma once

#include <algorithm>
#include <cmath>
#include <functional>
#include <random>
#include <vector>

#include "daemon/tuning/launches/sweep.hpp"

namespace gridtune {

inline constexpr Contract strided = contract("k").grid_stride();
inline constexpr Size big{1 << 22};

inline constexpr std::uint32_t model_sms = 100;

/// Best with 384 threads and 4 blocks per SM, and smoothly worse from there.
inline double bowl(const Size& size, const Launch& launch) {
  const double threads = std::log2(static_cast<double>(launch.block.volume()) / 384);
  const double blocks = std::log2(static_cast<double>(launch.blocks()) / (4 * model_sms));
  const auto elements = static_cast<double>(size.x * size.y * size.z);
  return (2000 + (elements / 200)) * (1 + (0.3 * std::abs(threads)) + (0.1 * std::abs(blocks)));
}

class ModelBench final : public Bench {
 public:
  std::function<double(const Size&, const Launch&)> time = bowl;
  /// May throw, as a worker's death or a lack of memory does.
  std::function<Verdict(const Size&, const Launch&)> verdict = [](auto&, auto&) {
    return Verdict{};
  };
  /// Such a launch faults only while it is verified, with its buffers against an unmapped page.
  std::function<bool(const Size&, const Launch&)> reads_outside = [](auto&, auto&) {
    return false;
  };
  std::function<double(const Launch&)> screening_bias = [](auto&) { return 1.0; };
  std::function<Disturbance()> look = [] { return Disturbance::none; };
  double noise = 0.001;
  std::uint32_t max_threads = 1024;
  bool counters_allowed = true;

  double gpu_ns = 0;  ///< that a real GPU would have spent
  int faults = 0;

  Target open() override {
    Target target{
        {{"Model", 9, 0, model_sms}, "GPU-0", 13000, 50 << 20, 2048, 228 << 10, 227 << 10},
        {"k", 32, 0, 0, max_threads}};
    for (std::uint32_t warps = 1; warps <= 32; ++warps) {
      target.resident_blocks.push_back(std::min(32U, 64 / warps));
    }
    return target;
  }

  Prepared prepare(const Problem& problem) override {
    return {check(problem, problem.baseline), time(problem.size, problem.baseline), 1 << 20};
  }

  std::vector<Timing> screen(const Problem& problem, std::span<const Launch> launches,
                             std::uint32_t warm_ups, std::uint32_t rounds) override {
    std::vector<Timing> timings;
    for (const Launch& launch : launches) {
      run(problem, launch, warm_ups + rounds);
      timings.push_back(sample(time(problem.size, launch) * screening_bias(launch), rounds));
    }
    return timings;
  }

  std::vector<Timing> burst(const Problem& problem, std::span<const Burst> bursts,
                            std::uint32_t rounds) override {
    std::vector<Timing> timings;
    for (const Burst& entry : bursts) {
      run(problem, entry.launch, (entry.launches + entry.warm_ups) * rounds);
      timings.push_back(sample(time(problem.size, entry.launch), rounds));
    }
    return timings;
  }

  std::vector<Verdict> verify(const Problem& problem, std::span<const Launch> launches) override {
    std::vector<Verdict> verdicts;
    for (const Launch& launch : launches) {
      verdicts.push_back(check(problem, launch));
    }
    return verdicts;
  }

  std::vector<Counters> count(const Problem& /*problem*/,
                              std::span<const Launch> launches) override {
    if (!counters_allowed) {
      throw BenchRefusal("ask an administrator");
    }
    std::vector<Counters> counters;
    for (const Launch& launch : launches) {
      counters.push_back({.sm_throughput = static_cast<double>(launch.block.x)});
    }
    return counters;
  }

  Disturbance disturbance() override { return look(); }

 private:
  Verdict check(const Problem& problem, const Launch& launch) {
    if (reads_outside(problem.size, launch)) {
      ++faults;
      throw BenchFault(Outcome::crashed, "an illegal address", true);
    }
    return run(problem, launch, 2);
  }

  Verdict run(const Problem& problem, const Launch& launch, std::uint32_t times) {
    gpu_ns += times * time(problem.size, launch);
    try {
      return verdict(problem.size, launch);
    } catch (const BenchFault&) {
      ++faults;
      throw;
    }
  }

  Timing sample(double ns, std::uint32_t rounds) {
    Timing timing;
    for (std::uint32_t round = 0; round < rounds; ++round) {
      timing.samples.push_back(ns * (1 + (noise * normal_(random_))));
    }
    return timing;
  }

  std::mt19937 random_{1};
  std::normal_distribution<> normal_;
};

struct Swept final : SweepSink {
  void tuned(const Result& result, const std::vector<Measurement>& measured) override {
    results.push_back(result);
    measurements.push_back(measured);
  }
  void failed(const Failure& failure, const std::vector<Measurement>& /*measured*/) override {
    failures.push_back(failure);
  }
  void withdrawn(const Size& size) override { withdrawals.push_back(size); }
  void counters_read(const Result& result) override { with_counters.push_back(result); }
  void noted(const std::string& note) override { notes.push_back(note); }
  [[nodiscard]] bool out_of_time() const override { return late; }

  bool late = false;
  std::vector<Result> results;
  std::vector<std::vector<Measurement>> measurements;  ///< of each result
  std::vector<Failure> failures;
  std::vector<Size> withdrawals;
  std::vector<Result> with_counters;
  std::vector<std::string> notes;
};

inline SweepPlan plan_for(const Contract& declared, std::vector<Size> sizes) {
  return {{"k", complete(declared), "00", "", {1 << 10, 1 << 26}}, {}, std::move(sizes)};
}

inline Swept sweep(Bench& bench, SweepPlan plan, bool out_of_time = false) {
  Swept swept;
  plan.target = bench.open();
  swept.late = out_of_time;
  plan.options.pin ? run_pinning(plan, *plan.options.pin, bench, swept)
                   : run_sweep(plan, bench, swept);
  return swept;
}

}  // namespace gridtune
