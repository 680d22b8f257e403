#include "daemon/tuning/measure/runner.hpp"

#include <algorithm>
#include <utility>

#include "client/model/text.hpp"
#include "daemon/tuning/measure/diagnosis.hpp"

namespace gridtune {
namespace {

// A fault costs a new worker, or a whole deadline. After this many, a block is not tried again.
constexpr std::ptrdiff_t faults_per_block = 2;
// With this many faults, and fewer launches that ran, the kernel is at fault and not the launches.
constexpr std::size_t faults_before_giving_up = 8;

Launch launch_of(const Launch& launch) { return launch; }
Launch launch_of(const Burst& burst) { return burst.launch; }

std::string fault_text(const KernelOnDevice& kernel, const Problem& problem, const Launch& launch,
                       const BenchFault& fault) {
  if (fault.outside()) {
    return diagnose(kernel, problem, launch, {.flaw = Flaw::read_outside}).text();
  }
  return fmt::format("{} at size {} {}: {}", to_text(launch), to_text(problem.size),
                     fault.outcome() == Outcome::hung ? "did not finish" : "crashed", fault.what());
}

}  // namespace

LaunchRunner::LaunchRunner(const KernelOnDevice& kernel, Bench& bench, const SweepOptions& options,
                           Note note)
    : kernel_(&kernel), bench_(&bench), options_(options), note_(std::move(note)) {}

Problem LaunchRunner::problem(const Size& size) const {
  Launch baseline;
  const Refusal refusal = kernel_->plan(kernel_->default_policy(), size, baseline);
  if (refusal != Refusal::none || baseline.empty()) {
    throw SizeUnavailable("the default cannot launch: {}",
                          refusal != Refusal::none ? describe(refusal) : "there is no work");
  }
  return {size, baseline, options_.cache, options_.memory_limit};
}

Prepared LaunchRunner::prepare(const Problem& problem) {
  std::string trouble;
  try {
    const Prepared prepared = bench_->prepare(problem);
    if (prepared.baseline.flaw == Flaw::none || prepared.baseline.flaw == Flaw::no_output) {
      return prepared;
    }
    trouble = diagnose(*kernel_, problem, problem.baseline, prepared.baseline).text();
  } catch (const BenchFault& fault) {
    trouble = fault_text(*kernel_, problem, problem.baseline, fault);
  }
  throw KernelIsBroken("the default launch itself is wrong: {}", trouble);
}

Prepared LaunchRunner::prepare_verifiable(const Problem& problem) {
  Prepared prepared = prepare(problem);
  if (prepared.baseline.flaw != Flaw::none) {
    throw BenchRefusal("nothing can be verified: {}",
                       diagnose(*kernel_, problem, problem.baseline, prepared.baseline).text());
  }
  return prepared;
}

/// Runs the items as one batch and, if that faults, one by one.
template <class Answer, class Item, class Call>
std::vector<Answer> LaunchRunner::isolate(const Problem& problem, std::span<const Item> items,
                                          Call call) {
  const auto avoided = [&](const Item& item) { return known_to_fault(problem, launch_of(item)); };
  std::vector<Item> batch;
  std::remove_copy_if(items.begin(), items.end(), std::back_inserter(batch), avoided);
  std::vector<Answer> answers;
  if (batch.size() > 1) {
    try {
      answers = call(std::span<const Item>{batch});
      survivors_ += batch.size();
    } catch (const BenchFault&) {
      answers.clear();
    }
  }

  std::vector<Answer> all;
  auto next = answers.begin();
  for (const Item& item : items) {
    if (const auto known = avoided(item)) {
      all.push_back({known->outcome, known->detail});
    } else if (next != answers.end()) {
      all.push_back(std::move(*next++));
    } else {
      try {
        all.push_back(call(std::span<const Item>{&item, 1}).at(0));
        ++survivors_;
      } catch (const BenchFault& fault) {
        const Check check = blame(problem, launch_of(item), fault);
        all.push_back({check.outcome, check.detail});
      }
    }
  }
  return all;
}

std::vector<Timing> LaunchRunner::screen(const Problem& problem, std::span<const Launch> launches,
                                         std::uint32_t warm_ups, std::uint32_t rounds) {
  return isolate<Timing>(problem, launches, [&](std::span<const Launch> batch) {
    return bench_->screen(problem, batch, warm_ups, rounds);
  });
}

std::vector<Timing> LaunchRunner::burst(const Problem& problem, std::span<const Burst> bursts,
                                        std::uint32_t rounds) {
  return isolate<Timing>(problem, bursts, [&](std::span<const Burst> batch) {
    return bench_->burst(problem, batch, rounds);
  });
}

std::vector<Check> LaunchRunner::verify(const Problem& problem, std::span<const Launch> launches) {
  return isolate<Check>(problem, launches, [&](std::span<const Launch> batch) {
    const std::vector<Verdict> verdicts = bench_->verify(problem, batch);
    std::vector<Check> checks;
    checks.reserve(batch.size());
    for (std::size_t i = 0; i < batch.size(); ++i) {
      checks.push_back(judge(problem, batch[i], verdicts.at(i)));
    }
    return checks;
  });
}

Check LaunchRunner::judge(const Problem& problem, const Launch& launch, const Verdict& verdict) {
  if (verdict.flaw == Flaw::none) {
    return {Outcome::ok, {}, verdict.bit_identical};
  }
  const Diagnosis diagnosis =
      diagnose(*kernel_, problem, launch, verdict,
               is_wrong_output(verdict.flaw) && cap_is_to_blame(problem, launch));
  if (diagnosis.blames_default) {
    throw KernelIsBroken("the default launch itself is wrong: {}", diagnosis.text());
  }
  note_once(diagnosis.advice, "left out launches that fail; for one, " + diagnosis.text());
  const Outcome outcome = verdict.flaw == Flaw::rejected ? Outcome::rejected : Outcome::wrong;
  saw_wrong_result_ = saw_wrong_result_ || outcome == Outcome::wrong;
  return {outcome, diagnosis.text(), false, verdict.flaw, diagnosis.advice};
}

bool LaunchRunner::cap_is_to_blame(const Problem& problem, const Launch& launch) {
  const auto exact = kernel_->launch(Policy::exact(launch.block), problem.size);
  if (!exact || launch.blocks() >= exact->blocks()) {
    return false;
  }
  if (const auto known = std::ranges::find(controls_, *exact, &Control::launch);
      known != controls_.end()) {
    return known->passed;
  }
  Control& control = controls_.emplace_back(Control{*exact});
  try {
    control.passed = bench_->verify(problem, std::span{&*exact, 1}).at(0).flaw == Flaw::none;
  } catch (const BenchFault&) {
    control.passed = false;
  }
  return control.passed;
}

Check LaunchRunner::blame(const Problem& problem, const Launch& launch, const BenchFault& fault) {
  Check check{fault.outcome(), fault_text(*kernel_, problem, launch, fault)};
  if (launch == problem.baseline) {
    throw KernelIsBroken("the default launch itself is wrong: {}", check.detail);
  }
  faults_.push_back({launch.block, check});
  if (faults_.size() >= faults_before_giving_up && faults_.size() > survivors_) {
    throw KernelIsBroken(
        "most launches fault, so the contract allows more than the kernel does; for one, {}",
        faults_.front().check.detail);
  }
  note_once(fault.outcome() == Outcome::hung ? "hung" : "crashed",
            "left out launches that fail; for one, " + check.detail);
  return check;
}

std::optional<Check> LaunchRunner::known_to_fault(const Problem& problem,
                                                  const Launch& launch) const {
  const auto same_block = [&](const Fault& fault) { return fault.block == launch.block; };
  if (launch == problem.baseline ||
      std::count_if(faults_.begin(), faults_.end(), same_block) < faults_per_block) {
    return std::nullopt;
  }
  const Check& first = std::find_if(faults_.begin(), faults_.end(), same_block)->check;
  return Check{first.outcome, "not run, since " + first.detail};
}

void LaunchRunner::vet(const Problem& problem, std::span<const Policy> policies) {
  if (!ban_failures(problem, policies)) {
    return;
  }
  std::vector<Policy> all;
  for (const Candidate& candidate : enumerate_candidates(*kernel_, problem.size, {})) {
    all.insert(all.end(), candidate.policies.begin(), candidate.policies.end());
  }
  ban_failures(problem, all);
}

bool LaunchRunner::ban_failures(const Problem& problem, std::span<const Policy> policies) {
  std::vector<Launch> launches = trusted_launches(policies, problem);
  launches.erase(launches.begin());
  const std::vector<Check> checks = verify(problem, launches);
  for (std::size_t i = 0; i < launches.size(); ++i) {
    if (checks[i].outcome != Outcome::ok) {
      ban(problem.size, launches[i], checks[i]);
    }
  }
  return std::ranges::count(checks, Outcome::wrong, &Check::outcome) != 0;
}

std::vector<Launch> LaunchRunner::trusted_launches(std::span<const Policy> policies,
                                                   const Problem& problem) const {
  std::vector<Launch> launches{problem.baseline};
  for (const Policy& policy : policies) {
    const auto launch = kernel_->launch(policy, problem.size);
    if (launch && banned(policy) == nullptr && std::ranges::count(launches, *launch) == 0) {
      launches.push_back(*launch);
    }
  }
  return launches;
}

void LaunchRunner::ban(const Size& size, const Launch& launch, const Check& why) {
  banned_.push_back({size, launch, why});
}

void LaunchRunner::ban(std::span<const FailedChoice> failed) {
  for (const FailedChoice& choice : failed) {
    if (const auto launch =
            choice.policy ? kernel_->launch(*choice.policy, choice.size) : std::nullopt) {
      const std::string detail =
          fmt::format("{} has failed verification at size {}; `gridtune check` tries it again",
                      to_text(*launch), to_text(choice.size));
      ban(choice.size, *launch, {Outcome::wrong, detail});
      note_once("failed before", "left out launches that have failed before; for one, " + detail);
    }
  }
}

const Check* LaunchRunner::banned(const Policy& policy) const {
  const auto found = std::ranges::find_if(banned_, [&](const Ban& entry) {
    return entry.launch.block == policy.block &&
           kernel_->launch(policy, entry.size) == entry.launch;
  });
  return found != banned_.end() && policy != kernel_->default_policy() ? &found->check : nullptr;
}

void LaunchRunner::note_once(const std::string& kind, const std::string& text) {
  if (noted_.insert(kind).second) {
    note_(text);
  }
}

}  // namespace gridtune
