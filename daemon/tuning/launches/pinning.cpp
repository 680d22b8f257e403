#include <algorithm>
#include <array>

#include "client/model/text.hpp"
#include "daemon/tuning/launches/boundary_sizes.hpp"
#include "daemon/tuning/launches/size_loop.hpp"
#include "daemon/tuning/launches/sweep.hpp"
#include "daemon/tuning/measure/trials.hpp"

namespace gridtune {
namespace {

constexpr double most_blocks_per_sm = 1e6;

class Pinning final : public SizeLoop {
 public:
  Pinning(const SweepPlan& plan, const Policy& policy, Bench& bench, SweepSink& sink)
      : SizeLoop(plan, sink),
        policy_(policy),
        kernel_(plan.kernel, plan.target),
        runner_(kernel_, bench, plan.options, ignore_note),
        boundary_sizes_(runner_, std::bind_front(&SweepSink::noted, &sink)) {
    runner_.ban(plan.failed);
    const SizeGrid grid{kernel_, std::array{policy, kernel_.default_policy()}};
    const bool listed = !plan.sizes.empty() || !plan.kernel.sizes.empty();
    for (const SizePoint& point : planned_sizes(kernel_, plan.sizes)) {
      const Size size = listed ? point.size : grid.up(point.size);
      queue_.push_back({size, grid.within(point.widest, size)});
    }
  }

  void report_results() {
    for (const auto& [result, measurements] : verified_) {
      sink_.tuned(result, measurements);
    }
  }

 private:
  /// A pin holds for all its sizes or for none, so no budget cuts it short.
  [[nodiscard]] bool out_of_time() const override { return false; }

  [[nodiscard]] std::vector<Measurement> measurements() const override {
    return trials_ ? trials_->measurements() : std::vector<Measurement>{};
  }

  void tune(const SizePoint& point) override try {
    trials_.reset();
    verify_and_time(point.size, point.widest);
  } catch (const BenchRefusal& error) {
    refuse(error);
  } catch (const KernelIsBroken& error) {
    refuse(error);
  }

  void verify_and_time(const Size& size, SizeRange range) {
    Launch launch;
    if (const Refusal refusal = kernel_.plan(policy_, size, launch); refusal != Refusal::none) {
      throw BenchRefusal("{}", describe(refusal));
    }
    if (const Check* failed = runner_.banned(policy_)) {
      throw BenchRefusal("{}", failed->detail);
    }
    Trials& trials = trials_.emplace(runner_, size, std::span{&policy_, 1});
    const std::size_t own = trials.find(policy_).value();
    const Indices both = own == Trials::baseline ? Indices{own} : Indices{Trials::baseline, own};
    trials.verify(both);
    trials.screen(both);
    trials.burst(both, 2 * trials.effort().rounds_per_step());
    for (const Measurement& measured : trials.measurements()) {
      if (measured.outcome != Outcome::ok) {
        throw BenchRefusal("{}", measured.detail);
      }
    }
    for (const Size& corner : corners_of(range)) {
      if (!verify_corner(corner)) {
        shrink_range(range, corner, size);
      }
    }
    boundary_sizes_.verify(policy_, size, range);
    if (const Check* failed = runner_.banned(policy_)) {
      throw BenchRefusal("{}", failed->detail);
    }
    Result result = trials.result_of(policy_, range);
    result.decision = Decision::chosen;
    result.pinned = true;
    verified_.emplace_back(std::move(result), trials.measurements());
  }

  /// Returns whether that size could be tried.
  bool verify_corner(const Size& size) {
    try {
      const Problem problem = runner_.problem(size);
      runner_.prepare_verifiable(problem);
      runner_.vet(problem, std::span{&policy_, 1});
      return true;
    } catch (const SizeUnavailable&) {
      return false;
    } catch (const BenchRefusal&) {
      return false;
    }
  }

  [[noreturn]] void refuse(const Error& why) const {
    throw KernelIsBroken("{} cannot be pinned: {}", to_text(policy_), why.what());
  }

  Policy policy_;
  KernelOnDevice kernel_;
  LaunchRunner runner_;
  BoundarySizes boundary_sizes_;
  std::optional<Trials> trials_;  // of the current size
  std::vector<std::pair<Result, std::vector<Measurement>>> verified_;
};

}  // namespace

std::string policy_problem(const KernelSpec& kernel, const Policy& policy) {
  const bool capped = policy.strategy == Strategy::grid_stride;
  if (policy != (capped ? Policy::capped(policy.block, policy.blocks_per_sm)
                        : Policy::exact(policy.block)) ||
      (capped && !(policy.blocks_per_sm > 0 && policy.blocks_per_sm <= most_blocks_per_sm))) {
    return "a grid is exact, or capped at more than 0 and at most a million blocks per SM";
  }
  if (capped && !may_cap_grid(kernel.contract)) {
    return "its contract has no grid_stride(), so its grid cannot be capped";
  }
  if (!allows_block(kernel.contract, policy.block)) {
    return describe(Refusal::block_not_allowed);
  }
  // Applications size their buffers by max_grid(), which knows only these blocks.
  const std::vector<Dim3> blocks = candidate_blocks(kernel.contract, max_block_threads);
  if (std::ranges::count(blocks, policy.block) == 0 &&
      policy.block != default_policy(kernel.contract, max_block_threads).value().block) {
    return "only a block that sweeps try can be pinned; `gridtune show` lists them";
  }
  return "";
}

void run_pinning(const SweepPlan& plan, const Policy& policy, Bench& bench, SweepSink& sink) {
  if (Pinning pinning{plan, policy, bench, sink}; pinning.run()) {
    pinning.report_results();
  }
}

}  // namespace gridtune
