#include "daemon/tuning/launches/contract_check.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <utility>

#include "client/model/add_once.hpp"
#include "client/model/text.hpp"
#include "daemon/tuning/launches/size_points.hpp"
#include "daemon/tuning/measure/runner.hpp"

namespace gridtune {
namespace {

// After a fault, a batch runs again launch by launch.
constexpr std::size_t batch_size = 64;

/// Round sizes hide a missing guard, and large ones a missing block. So each size comes with the
/// legal one below it, and the least legal size is there too.
std::vector<Size> telling_sizes(const KernelOnDevice& kernel) {
  const SizeGrid grid{kernel, std::array{kernel.default_policy()}};
  const SizeRange& declared = kernel.spec().range;
  const SizeRange range = grid.within(declared, grid.up(declared.min));
  Size middle;
  for (unsigned axis = 0; axis < 3; ++axis) {
    middle[axis] = midway(range.min[axis], range.max[axis]);
  }
  const std::vector<Size>& listed = kernel.spec().sizes;
  std::vector<Size> sizes;
  for (const Size& size :
       listed.empty() ? std::vector{range.min, grid.up(middle), range.max} : listed) {
    Size below = size;
    for (unsigned axis = 0; axis < kernel.contract().dimensions; ++axis) {
      below[axis] -= std::min(below[axis], grid.step(axis));
    }
    add_once(sizes, size);
    add_once(sizes, grid.up(below));
  }
  // Under block_divides(), a block may suit none of those.
  for (const Dim3 block : kernel.blocks()) {
    const Policy policy = Policy::exact(block);
    if (std::ranges::none_of(
            sizes, [&](const Size& size) { return kernel.launch(policy, size).has_value(); })) {
      add_once(sizes, SizeGrid{kernel, std::array{policy, kernel.default_policy()}}.up(range.min));
    }
  }
  add_once(sizes, grid.up({}));
  return sizes;
}

class ContractCheck {
 public:
  ContractCheck(const KernelOnDevice& kernel, Bench& bench)
      : runner_(kernel, bench, {}, ignore_note), result_{kernel.spec().name} {}

  /// Returns whether other sizes can tell more.
  bool check(const Size& size) {
    const bool declared = runner_.kernel().spec().range.contains(size);
    try {
      verify_all(runner_.problem(size));
    } catch (const KernelIsBroken& broken) {
      result_.mistakes.push_back({fmt::format(
          "{}{}", broken.what(),
          declared ? "" : "; or, if the kernel has a least size, declare at_least()")});
      failures_.push_back({.size = size, .detail = broken.what()});
      return false;
    } catch (const BenchRefusal& refusal) {
      if (declared) {
        result_.mistakes.push_back({fmt::format("at size {}, {}", to_text(size), refusal.what())});
        return false;
      }
      skip(size, refusal);
    } catch (const SizeUnavailable& unavailable) {
      skip(size, unavailable);
    }
    return true;
  }

  [[nodiscard]] CheckFindings findings() const { return {result_, failures_, wrong_}; }

 private:
  void verify_all(const Problem& problem) {
    runner_.prepare_verifiable(problem);
    const std::vector<Candidate> candidates =
        enumerate_candidates(runner_.kernel(), problem.size, {});
    result_.sizes.push_back(problem.size);
    for (std::span rest{candidates}; !rest.empty();) {
      const auto batch = rest.first(std::min(rest.size(), batch_size));
      std::vector<Launch> launches;
      std::ranges::transform(batch, std::back_inserter(launches), &Candidate::launch);
      const std::vector<Check> checks = runner_.verify(problem, launches);
      for (std::size_t i = 0; i < batch.size(); ++i) {
        count(checks[i], problem.size, batch[i]);
      }
      rest = rest.subspan(batch.size());
    }
  }

  void count(const Check& check, const Size& size, const Candidate& candidate) {
    // A plugin may turn a launch down, and a bit-exact contract rules out the inexact ones itself.
    if (check.outcome == Outcome::rejected) {
      if (!std::exchange(noted_a_refusal_, true)) {
        result_.notes.push_back("some launches could not be checked; for one, " + check.detail);
      }
      return;
    }
    ++result_.launches;
    if (check.outcome == Outcome::ok || check.flaw == Flaw::not_bit_exact) {
      result_.inexact += check.bit_identical ? 0 : 1;
      return;
    }
    failures_.push_back({{}, size, candidate.launch, check.detail});
    for (const Policy& policy : candidate.policies) {
      if (std::ranges::count(wrong_, std::optional{policy}, &FailedChoice::policy) == 0) {
        wrong_.push_back({{}, policy, size});
      }
    }
    const auto [cause, fresh] =
        causes_.try_emplace({check.outcome, check.advice}, result_.mistakes.size());
    if (fresh) {
      result_.mistakes.push_back({check.detail});
    } else {
      ++result_.mistakes[cause->second].launches;
    }
  }

  void skip(const Size& size, const Error& why) {
    result_.notes.push_back(fmt::format("size {} was not checked: {}", to_text(size), why.what()));
  }

  LaunchRunner runner_;
  CheckResult result_;
  std::vector<FailedLaunch> failures_;
  std::vector<FailedChoice> wrong_;
  std::map<std::pair<Outcome, std::string>, std::size_t> causes_;  // indices of mistakes
  bool noted_a_refusal_ = false;
};

}  // namespace

CheckFindings check_contract(const KernelOnDevice& kernel, std::vector<Size> sizes, Bench& bench,
                             const std::function<void(const Size&, double)>& started,
                             std::span<const FailedChoice> failed) {
  const bool named = !sizes.empty();
  if (!named) {
    sizes = telling_sizes(kernel);
    for (const FailedChoice& choice : failed) {
      add_once(sizes, choice.size);
    }
  }
  ContractCheck check{kernel, bench};
  for (std::size_t done = 0; done < sizes.size(); ++done) {
    started(sizes[done], static_cast<double>(done) / static_cast<double>(sizes.size()));
    if (!check.check(sizes[done])) {
      break;
    }
  }
  CheckFindings findings = check.findings();
  CheckResult& result = findings.result;
  // A runner that is short of memory must not pass a kernel on its least size alone.
  const auto declared = [&](const Size& size) { return kernel.spec().range.contains(size); };
  if (result.passed() &&
      (named ? result.sizes != sizes : std::ranges::none_of(result.sizes, declared))) {
    result.mistakes.push_back({named ? "not every size that was asked for could be checked"
                                     : "none of its declared sizes could be checked",
                               0});
  }
  std::ranges::copy_if(failed, std::back_inserter(findings.cleared), [&](const auto& choice) {
    return result.passed() && std::ranges::count(result.sizes, choice.size) != 0;
  });
  return findings;
}

}  // namespace gridtune
