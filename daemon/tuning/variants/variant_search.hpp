// The variants that have been tried at one size, and the search that chooses them.
#pragma once

#include <functional>
#include <map>
#include <set>
#include <span>
#include <vector>

#include "daemon/tuning/variants/parameter_search.hpp"
#include "daemon/tuning/variants/variant_trial.hpp"

namespace gridtune {

/// Variants that have failed for good, at whatever size.
using FailedVariants = std::set<std::size_t>;

class VariantSearch {
 public:
  /// The plan, the family and the failed variants outlive the search.
  VariantSearch(const SweepPlan& plan, Family& family, const FailedVariants& failed_variants,
                const Size& size);

  /// Evaluates the reference, the `seeds` and then what the search proposes, up to `evaluations`
  /// in all, and the first seed without fail. The compilers stay ahead of the GPU. Throws
  /// `KernelIsBroken` if the reference fails.
  void explore(std::span<const std::size_t> seeds, std::size_t evaluations,
               const std::function<void(double fraction)>& progressed,
               const std::function<bool()>& out_of_time);

  /// Null if it was not evaluated, or has failed.
  VariantTrial* find(std::size_t configuration);
  /// The variants that have not failed, fastest first.
  std::vector<VariantTrial*> ranking();
  [[nodiscard]] const std::map<std::size_t, VariantTrial>& trials() const { return trials_; }
  [[nodiscard]] std::vector<Measurement> measurements() const;
  Disturbance disturbance();

 private:
  void enter(std::size_t configuration);
  [[nodiscard]] bool can_launch(std::size_t configuration) const;
  void evaluate(const Family::Built& built);

  const SweepPlan& plan_;
  Family& family_;
  const FailedVariants& failed_variants_;
  Size size_;
  ParameterSearch search_;
  std::set<std::size_t> entered_;
  std::set<std::size_t> awaited_;
  std::map<std::size_t, VariantTrial> trials_;
};

}  // namespace gridtune
