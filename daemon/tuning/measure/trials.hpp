#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include "daemon/tuning/measure/effort.hpp"
#include "daemon/tuning/measure/runner.hpp"
#include "daemon/tuning/measure/statistics.hpp"

namespace gridtune {

using Indices = std::vector<std::size_t>;

/// Two launches timed side by side: the least sample of each.
struct PairedTiming {
  double challenger_ns = 0;
  double holder_ns = 0;
};

/// The candidates of one size, and all that has been measured of them. Each is known by its index.
class Trials {
 public:
  static constexpr std::size_t baseline = 0;

  /// Prepares the size, and so throws what `LaunchRunner::prepare_verifiable` does. `extra`
  /// policies join the space.
  Trials(LaunchRunner& runner, const Size& size, std::span<const Policy> extra);

  [[nodiscard]] const KernelOnDevice& kernel() const { return runner_->kernel(); }
  [[nodiscard]] const Problem& problem() const { return problem_; }
  [[nodiscard]] std::size_t size() const { return trials_.size(); }
  [[nodiscard]] Effort effort() const;

  [[nodiscard]] const Launch& launch(std::size_t i) const { return trials_[i].record.launch; }
  /// The policies that give this launch and have not failed at any size.
  [[nodiscard]] std::vector<Policy> policies(std::size_t i) const;
  [[nodiscard]] std::optional<std::size_t> find(const Policy& policy) const;

  [[nodiscard]] bool tried(std::size_t i) const { return trials_[i].tried; }
  [[nodiscard]] std::size_t evaluations() const { return evaluations_; }
  /// Whether the launch has been timed, and has not failed so far.
  [[nodiscard]] bool alive(std::size_t i) const;
  /// Infinite unless alive.
  [[nodiscard]] double screened_ns(std::size_t i) const;
  /// The launches that are alive, fastest first by screening.
  [[nodiscard]] Indices ranking() const;
  /// Those of them that have bursts, fastest first by these.
  [[nodiscard]] Indices ranking_by_bursts() const;

  [[nodiscard]] std::size_t burst_samples(std::size_t i) const {
    return trials_[i].record.bursts.size();
  }
  [[nodiscard]] Estimate timed(std::size_t i) const { return estimate(trials_[i].record.bursts); }

  /// Once a launch has been wrong, each is verified before it is timed. Returns the time spent.
  double screen(const Indices& indices, std::uint32_t rounds = 1);
  void burst(const Indices& indices, std::uint32_t rounds);
  /// Times two launches afresh, in new graphs, and keeps nothing. Nothing if one of them failed.
  std::optional<PairedTiming> time_pair(std::size_t challenger, std::size_t holder,
                                        bool holder_first);
  void burst_held_out(const Indices& indices, std::uint32_t rounds);
  /// Skips those that have been verified.
  void verify(const Indices& indices);
  [[nodiscard]] bool needs_early_verification() const { return runner_->saw_wrong_result(); }

  /// What has been measured of a policy that has bursts, as the winner of `range`.
  [[nodiscard]] Result result_of(const Policy& policy, const SizeRange& range) const;
  /// The measurement of every launch that was tried.
  [[nodiscard]] std::vector<Measurement> measurements() const;

 private:
  struct Trial {
    std::vector<Policy> policies;
    Measurement record;
    bool tried = false;
    bool verified = false;
    bool bit_identical = true;
  };

  using Samples = std::vector<double> Measurement::*;

  [[nodiscard]] bool failed(std::size_t i) const;
  [[nodiscard]] Indices not_failed(const Indices& indices) const;
  [[nodiscard]] std::vector<Launch> launches(const Indices& indices) const;
  void burst_into(Samples samples, const Indices& indices, std::uint32_t rounds);
  void record(std::size_t i, const Timing& timing, Samples samples);
  void fail(std::size_t i, const Check& check);

  LaunchRunner* runner_;
  Problem problem_;
  Prepared prepared_;
  std::vector<Trial> trials_;
  std::size_t evaluations_ = 0;
  std::optional<Effort> burst_effort_;
};

CacheEffect cache_effect(const KernelOnDevice& kernel, const Problem& problem,
                         const Prepared& prepared);

}  // namespace gridtune
