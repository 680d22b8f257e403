#include "daemon/tuning/launches/pinning.hpp"

#include <algorithm>
#include <array>

#include "client/model/text.hpp"
#include "daemon/tuning/launches/awkward_sizes.hpp"
#include "daemon/tuning/launches/ladder.hpp"
#include "daemon/tuning/measure/trials.hpp"

namespace gridtune {
namespace {

constexpr double most_blocks_per_sm = 1e6;

class Pinning {
 public:
  Pinning(const SweepPlan& plan, const Policy& policy, Bench& bench, const SweepEvents& events)
      : plan_(&plan),
        policy_(policy),
        events_(&events),
        subject_(plan.kernel, plan.target),
        runner_(subject_, bench, plan.options, ignore_note),
        awkward_sizes_(runner_, events.noted),
        grid_(subject_, std::array{policy, subject_.default_policy()}) {}

  void run() {
    runner_.condemn(plan_->failed);
    const bool listed = !plan_->sizes.empty() || !plan_->kernel.sizes.empty();
    const std::vector<Rung> rungs = planned_rungs(subject_, plan_->sizes);
    for (std::size_t done = 0; done < rungs.size(); ++done) {
      const Size size = listed ? rungs[done].size : grid_.up(rungs[done].size);
      events_->started(size, static_cast<double>(done) / static_cast<double>(rungs.size()));
      try {
        vouch(size, grid_.within(rungs[done].reach, size));
      } catch (const SizeUnavailable& error) {
        events_->failed({plan_->kernel.name, size, error.what(), true}, {});
      } catch (const BenchRefusal& error) {
        return refuse(size, error);
      } catch (const KernelIsBroken& error) {
        return refuse(size, error);
      }
    }
    for (const auto& [result, measurements] : vouched_) {
      events_->tuned(result, measurements);
    }
  }

 private:
  void vouch(const Size& size, SizeRange range) {
    Launch launch;
    if (const Refusal refusal = subject_.plan(policy_, size, launch); refusal != Refusal::none) {
      throw BenchRefusal("{}", describe(refusal));
    }
    if (const Check* failed = runner_.condemned(policy_)) {
      throw BenchRefusal("{}", failed->detail);
    }
    Trials trials{runner_, size, std::span{&policy_, 1}};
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
        retreat(range, corner, size);
      }
    }
    awkward_sizes_.verify(policy_, size, range);
    if (const Check* failed = runner_.condemned(policy_)) {
      throw BenchRefusal("{}", failed->detail);
    }
    Result result = trials.result_of(policy_, range);
    result.decision = Decision::chosen;
    result.pinned = true;
    vouched_.emplace_back(std::move(result), trials.measurements());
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

  void refuse(const Size& size, const Error& why) const {
    events_->failed({plan_->kernel.name, size,
                     fmt::format("{} cannot be pinned: {}", to_text(policy_), why.what())},
                    {});
  }

  const SweepPlan* plan_;
  Policy policy_;
  const SweepEvents* events_;
  Subject subject_;
  Runner runner_;
  AwkwardSizes awkward_sizes_;
  SizeGrid grid_;
  std::vector<std::pair<Result, std::vector<Measurement>>> vouched_;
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

void run_pinning(const SweepPlan& plan, const Policy& policy, Bench& bench,
                 const SweepEvents& events) {
  Pinning{plan, policy, bench, events}.run();
}

}  // namespace gridtune
