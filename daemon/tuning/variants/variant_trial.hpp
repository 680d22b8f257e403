// One compiled variant at one size.
#pragma once

#include <memory>
#include <optional>

#include "daemon/tuning/launches/size_points.hpp"
#include "daemon/tuning/launches/sweep.hpp"
#include "daemon/tuning/measure/statistics.hpp"
#include "daemon/tuning/measure/watched_bench.hpp"
#include "daemon/tuning/variants/family.hpp"

namespace gridtune {

/// A failure of the variant becomes its measurement's outcome. A lack of memory is still thrown.
class VariantTrial {
 public:
  /// Runs nothing yet. `plan` outlives it.
  VariantTrial(const SweepPlan& plan, Family& family, std::size_t configuration, const Size& size);

  [[nodiscard]] std::size_t configuration() const { return configuration_; }
  [[nodiscard]] const Measurement& measurement() const { return measurement_; }
  [[nodiscard]] bool alive() const { return measurement_.outcome == Outcome::ok; }
  /// These two, and sampling and tuning, need a variant that is evaluated and alive.
  [[nodiscard]] Estimate timed() const { return estimate(measurement_.bursts); }
  [[nodiscard]] const KernelOnDevice& kernel() const { return kernel_.value(); }

  void fail(Outcome outcome, const std::string& detail);
  /// Verifies the variant, and times the best of a few of its launches.
  void evaluate();
  /// Adds samples of the best launch that `evaluate` found.
  void time_again();
  /// Fresh samples of any policy at any size. None if that cannot run.
  std::vector<double> sample(const Policy& policy, const Size& size);

  /// A whole sweep of its geometry, which verifies the winner throughout `widest`. The sizes are
  /// those at which `reference` can launch too. Nothing if that shows the variant to be wrong.
  std::optional<Result> tune(const SizeRange& widest, const KernelOnDevice& reference,
                             const Result* incumbent, SweepSink& sink);

  /// What has spoilt its samples since this was last asked.
  Disturbance disturbance() { return watched_.disturbance(); }

 private:
  template <class Work>
  void attempt(Work work);
  void verify_default_launch(const Problem& problem);
  [[nodiscard]] Problem problem_at(const Size& size) const;

  const SweepPlan& plan_;
  std::size_t configuration_;
  Size size_;
  std::unique_ptr<Bench> bench_;
  WatchedBench watched_;
  std::optional<KernelOnDevice> kernel_;
  Measurement measurement_;
  bool bit_identical_ = true;
};

}  // namespace gridtune
