#include "daemon/tuning/variants/winner_check.hpp"

#include <algorithm>
#include <map>

#include "client/model/add_once.hpp"
#include "client/model/text.hpp"
#include "daemon/tuning/launches/boundary_sizes.hpp"
#include "daemon/tuning/launches/size_points.hpp"
#include "daemon/tuning/measure/rewrite_check.hpp"

namespace gridtune {
namespace {

using Finding = WinnerVerdict::Finding;

/// Checks the winners of one kernel, or of one variant of it.
class WinnerCheck {
 public:
  /// `reference` computes the right outputs. It is null if `kernel`'s default launch does.
  WinnerCheck(const WinnerCheckPlan& plan, const KernelOnDevice& kernel, Bench& bench,
              LaunchRunner* reference)
      : plan_(plan),
        bench_(bench),
        runner_(kernel, bench, plan.options, ignore_note),
        boundary_sizes_(runner_, ignore_note),
        reference_(reference) {}

  std::vector<WinnerVerdict> run(const std::vector<Result>& winners) {
    std::vector<WinnerVerdict> verdicts;
    verdicts.reserve(winners.size());
    for (const Result& winner : winners) {
      verdicts.push_back(judge(winner));
    }
    // A policy that has failed at one size may fail between the checked sizes of any range.
    for (WinnerVerdict& verdict : verdicts) {
      const Check* banned = runner_.banned(verdict.winner.policy);
      if (verdict.finding != Finding::wrong && (banned != nullptr || variant_is_wrong_)) {
        verdict.finding = Finding::wrong;
        verdict.reason = banned != nullptr ? banned->detail : broken_;
      }
    }
    return verdicts;
  }

 private:
  WinnerVerdict judge(const Result& winner) {
    if (const FailedLaunch* failure = known_failure(winner)) {
      return {winner, Finding::wrong, failure->detail, true};
    }
    const auto serves = [&winner](const Size& size) { return winner.range.contains(size); };
    if (!plan_.only_at.empty() && std::ranges::none_of(plan_.only_at, serves)) {
      return {winner, Finding::not_checked};
    }
    std::vector<Size> sizes = corners_of(winner.range);
    add_once(sizes, winner.size);
    std::ranges::copy_if(plan_.only_at, std::back_inserter(sizes), serves);
    for (const FailedLaunch& failure : plan_.failures) {
      if (serves(failure.size)) {
        add_once(sizes, failure.size);
      }
    }
    try {
      // Each fault costs a worker or a deadline, so a broken kernel is not run again.
      if (broken_.empty()) {
        verify(winner, sizes);
        if (const auto size = size_with_wrong_rewrite(winner, sizes)) {
          return {winner, Finding::right,
                  fmt::format("its rewritten code gives another result at {}", to_text(*size)),
                  false, true};
        }
      }
    } catch (const SizeUnavailable& error) {
      return {winner, Finding::not_checked, error.what()};
    } catch (const BenchRefusal& error) {
      return {winner, Finding::unprovable, error.what()};
    } catch (const KernelIsBroken& error) {
      broken_ = error.what();
      variant_is_wrong_ = reference_is_right_at(sizes);
    }
    return {winner, broken_.empty() ? Finding::right : Finding::unprovable, broken_};
  }

  [[nodiscard]] const FailedLaunch* known_failure(const Result& winner) const {
    const KernelOnDevice& kernel = runner_.kernel();
    const auto found = std::ranges::find_if(plan_.failures, [&](const FailedLaunch& failure) {
      if (failure.parameters != winner.parameters) {
        return false;
      }
      // If a variant's default launch fails, the variant is to blame, and not the launch.
      return failure.launch ? kernel.launch(winner.policy, failure.size) == failure.launch
                            : reference_ != nullptr;
    });
    return found != plan_.failures.end() ? &*found : nullptr;
  }

  void verify(const Result& winner, const std::vector<Size>& sizes) {
    for (const Size& size : sizes) {
      const Problem problem = runner_.problem(size);
      runner_.prepare_verifiable(problem);
      runner_.vet(problem, std::span{&winner.policy, 1});
    }
    boundary_sizes_.verify(winner.policy, winner.size, winner.range);
  }

  std::optional<Size> size_with_wrong_rewrite(const Result& winner,
                                              const std::vector<Size>& sizes) {
    const auto is_wrong = [this](const RewrittenWinner& rewritten, const Size& size) {
      const std::optional<Launch> launch = runner_.kernel().launch(rewritten.policy, size);
      if (!launch || runner_.banned(rewritten.policy) != nullptr) {
        return false;
      }
      Problem problem = runner_.problem(size);
      problem.baseline = *launch;
      problem.is_own_reference = true;
      const Verdict baseline = bench_.prepare(problem).baseline;
      problem.rewrite = rewritten.rewrite;
      try {
        return baseline.flaw == Flaw::none &&
               is_rewrite_right(bench_, problem, *launch, baseline) == false;
      } catch (const BenchFault&) {
        return true;
      } catch (const BenchRefusal& error) {
        throw SizeUnavailable("its rewritten code cannot be made again: {}", error.what());
      }
    };
    const auto found = std::ranges::find_if(sizes, [&](const Size& size) {
      return std::ranges::any_of(winner.rewritten,
                                 [&](const auto& each) { return is_wrong(each, size); });
    });
    return found != sizes.end() ? std::optional{*found} : std::nullopt;
  }

  [[nodiscard]] bool reference_is_right_at(const std::vector<Size>& sizes) const {
    if (reference_ == nullptr) {
      return false;
    }
    try {
      for (const Size& size : sizes) {
        reference_->prepare_verifiable(reference_->problem(size));
      }
    } catch (const BenchError&) {
      return false;
    } catch (const KernelIsBroken&) {
      return false;
    }
    return true;
  }

  const WinnerCheckPlan& plan_;
  Bench& bench_;
  LaunchRunner runner_;
  BoundarySizes boundary_sizes_;
  LaunchRunner* reference_;
  std::string broken_;  // why the default launch has failed, if it has
  bool variant_is_wrong_ = false;
};

/// Throws `BenchRefusal` if it does not compile.
void build(Family& family, std::size_t configuration) {
  family.order(configuration);
  std::optional<Family::Built> built;
  while (!built || built->configuration != configuration) {
    built = family.next_built();
  }
  if (!built->error.empty()) {
    throw BenchRefusal("{}", built->error);
  }
}

std::vector<WinnerVerdict> check_variant(const WinnerCheckPlan& plan,
                                         const std::vector<Result>& winners, Family& family,
                                         LaunchRunner& reference) {
  const ParameterSpace& space = family.traits().space;
  const auto named = configuration_of(space.parameters, winners.front().parameters);
  const auto configuration = named ? space.find(*named) : std::nullopt;
  if (!configuration) {
    throw BenchRefusal("the manifest has no such variant");
  }
  build(family, *configuration);
  const auto bench = family.bench(*configuration);
  const std::optional<KernelOnDevice> kernel = open_variant(reference.kernel().spec(), *bench);
  if (!kernel) {
    throw BenchRefusal("the variant can launch none of its blocks");
  }
  const bool is_reference = *configuration == family.traits().reference;
  std::vector<WinnerVerdict> verdicts =
      WinnerCheck{plan, *kernel, *bench, is_reference ? nullptr : &reference}.run(winners);
  for (WinnerVerdict& verdict : verdicts) {
    const std::optional<Variant>& stored = verdict.winner.variant;
    if (verdict.finding == Finding::right && stored &&
        stored->module != kernel->target().variant.value().module) {
      verdict.finding = Finding::not_checked;
      verdict.reason = "its cubin came from another compiler; tune it again";
    }
  }
  return verdicts;
}

}  // namespace

std::vector<WinnerVerdict> check_winners(const WinnerCheckPlan& plan, const KernelOnDevice& kernel,
                                         Bench& bench) {
  return WinnerCheck{plan, kernel, bench, nullptr}.run(plan.winners);
}

std::vector<WinnerVerdict> check_winners(const WinnerCheckPlan& plan, const KernelSpec& spec,
                                         Family& family) {
  const auto bench = family.bench(family.traits().reference);
  const KernelOnDevice kernel{spec, bench->open()};
  LaunchRunner reference{kernel, *bench, plan.options, ignore_note};
  std::map<Parameters, std::vector<Result>> by_variant;
  for (const Result& winner : plan.winners) {
    by_variant[winner.parameters].push_back(winner);
  }
  std::vector<WinnerVerdict> verdicts;
  for (const auto& [parameters, winners] : by_variant) {
    try {
      std::ranges::move(check_variant(plan, winners, family, reference),
                        std::back_inserter(verdicts));
    } catch (const BenchError& error) {
      for (const Result& winner : winners) {
        verdicts.push_back({winner, Finding::not_checked, error.what()});
      }
    }
  }
  return verdicts;
}

}  // namespace gridtune
