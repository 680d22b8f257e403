#include "daemon/tuning/variants/variant_trial.hpp"

#include <array>
#include <numeric>

#include "daemon/tuning/launches/screening.hpp"
#include "daemon/tuning/measure/diagnosis.hpp"

namespace gridtune {
namespace {

/// Enough to find about the right geometry. The finalists get a whole sweep.
constexpr std::size_t launches_per_variant = 24;

/// Keeps the outcome of the sweep of one variant's launches, and passes the rest on to the sweep of
/// variants.
struct LaunchSweepSink final : SweepSink {
  LaunchSweepSink(SweepSink& outer_sink, const Result* served)
      : outer(outer_sink), incumbent(served) {}

  void tuned(const Result& result, const std::vector<Measurement>& /*all*/) override {
    winner = result;
  }
  void failed(const Failure& why, const std::vector<Measurement>& /*all*/) override {
    failure = why;
  }
  void withdrawn(const Size& /*size*/) override {
    if (incumbent != nullptr) {
      outer.withdrawn(incumbent->size);
    }
  }
  void noted(const std::string& note) override { outer.noted(note); }
  [[nodiscard]] bool out_of_time() const override { return outer.out_of_time(); }

  SweepSink& outer;
  const Result* incumbent;
  std::optional<Result> winner;
  std::optional<Failure> failure;
};

}  // namespace

VariantTrial::VariantTrial(const SweepPlan& plan, Family& family, std::size_t configuration,
                           const Size& size)
    : plan_(plan),
      configuration_(configuration),
      size_(size),
      bench_(family.bench(configuration)),
      watched_(*bench_, plan.options.yields),
      measurement_{.parameters = family.parameters(configuration)} {}

void VariantTrial::fail(Outcome outcome, const std::string& detail) {
  measurement_.outcome = outcome;
  measurement_.detail = detail;
}

template <class Work>
void VariantTrial::attempt(Work work) {
  try {
    work();
  } catch (const BenchFault& fault) {
    fail(fault.outcome(), fault.outside() ? "it read past the end of a buffer" : fault.what());
  } catch (const BenchRefusal& refusal) {
    fail(Outcome::rejected, refusal.what());
  } catch (const KernelIsBroken& broken) {
    fail(Outcome::wrong, broken.what());
  }
}

Problem VariantTrial::problem_at(const Size& size) const {
  Launch baseline;
  if (const Refusal refusal = kernel().plan(kernel().default_policy(), size, baseline);
      refusal != Refusal::none) {
    throw BenchRefusal("{}", describe(refusal));
  }
  return {size, baseline, plan_.options.cache, plan_.options.memory_limit};
}

void VariantTrial::evaluate() {
  attempt([this] {
    const Target target = watched_.open();
    KernelSpec spec = plan_.kernel;
    spec.contract = target.variant.value().contract;
    if (!default_policy(spec.contract, target.function.max_threads)) {
      throw BenchRefusal(
          "with {} registers a thread, or by its launch bounds, a block has at most {} threads",
          target.function.registers, target.function.max_threads);
    }
    kernel_.emplace(std::move(spec), target);
    const Problem problem = problem_at(size_);
    measurement_.policy = kernel().default_policy();
    measurement_.launch = problem.baseline;
    if (verify_default_launch(problem); !alive()) {
      return;
    }
    LaunchRunner runner{kernel(), watched_, plan_.options, ignore_note};
    Trials trials{runner, size_, {}};
    screen_promising(trials, {}, {launches_per_variant, [] { return false; }});
    for (const std::size_t best : trials.ranking()) {
      trials.verify({best});
      trials.burst({best}, trials.effort().rounds_per_step());
      if (trials.alive(best)) {
        const std::vector<Measurement> all = trials.measurements();
        const Parameters parameters = std::move(measurement_.parameters);
        measurement_ = *std::ranges::find(all, trials.launch(best), &Measurement::launch);
        measurement_.parameters = parameters;
        return;
      }
    }
    fail(Outcome::untimed, "it gave no usable sample");
  });
}

void VariantTrial::verify_default_launch(const Problem& problem) {
  const Verdict verdict = watched_.prepare(problem).baseline;
  bit_identical_ = verdict.bit_identical;
  if (verdict.flaw == Flaw::rejected) {
    fail(Outcome::rejected, verdict.message);
  } else if (verdict.flaw != Flaw::none) {
    const Diagnosis diagnosis = diagnose(kernel(), problem, problem.baseline, verdict);
    // The advice on wrong values is about launches, and not about variants.
    fail(Outcome::wrong, is_wrong_output(verdict.flaw) ? diagnosis.symptom : diagnosis.text());
  }
}

void VariantTrial::time_again() {
  const std::vector<double> samples = sample(measurement_.policy, size_);
  measurement_.bursts.insert(measurement_.bursts.end(), samples.begin(), samples.end());
}

std::vector<double> VariantTrial::sample(const Policy& policy, const Size& size) {
  std::vector<double> samples;
  const auto launch = kernel().launch(policy, size);
  if (launch && kernel().launch(kernel().default_policy(), size)) {
    attempt([&] {
      const Problem problem = problem_at(size);
      const Prepared prepared = watched_.prepare(problem);
      const double expected_ns = timed().ns * elements(size) / elements(size_);
      const Effort effort{expected_ns, cache_effect(kernel(), problem, prepared)};
      samples = watched_
                    .burst(problem, std::array{effort.settled_burst(*launch, 0)},
                           effort.rounds_per_step())
                    .at(0)
                    .samples;
    });
  }
  return samples;
}

std::optional<Result> VariantTrial::tune(const SizeRange& widest, const KernelOnDevice& reference,
                                         const Result* incumbent, SweepSink& sink) {
  SweepPlan own{kernel().spec(), kernel().target(), {size_}, plan_.options};
  own.options = {.cache = own.options.cache,
                 .yields = own.options.yields,
                 .memory_limit = own.options.memory_limit};
  own.widest = widest;
  std::ranges::copy_if(plan_.failed, std::back_inserter(own.failed), [this](const auto& choice) {
    return choice.parameters == measurement_.parameters;
  });
  if (incumbent != nullptr) {
    own.incumbents = {*incumbent};
  }
  const SizeGrid common{reference, std::array{reference.default_policy()}};
  for (unsigned i = 0; i < 3; ++i) {
    gridtune_axis& axis = own.kernel.contract.axes[i];
    axis.size_multiple = std::lcm(axis.size_multiple, common.step(i));
    axis.min_size = std::max(axis.min_size, reference.contract().axes[i].min_size);
  }

  LaunchSweepSink swept{sink, incumbent};
  run_sweep(own, *bench_, swept);
  const std::optional<Failure>& failure = swept.failure;
  std::optional<Result> winner = std::move(swept.winner);
  if (failure && failure->deferred) {
    throw SizeUnavailable("{}", failure->reason);
  }
  if (failure) {
    fail(Outcome::wrong, failure->reason);
    return std::nullopt;
  }
  winner->bit_identical = winner->bit_identical && bit_identical_;
  winner->parameters = measurement_.parameters;
  winner->variant = kernel().target().variant;
  measurement_.policy = winner->policy;
  measurement_.launch = winner->launch;
  measurement_.bursts = {winner->time_ns};
  return winner;
}

}  // namespace gridtune
