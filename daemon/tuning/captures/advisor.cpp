#include "daemon/tuning/captures/advisor.hpp"

#include <algorithm>

#include "daemon/tuning/captures/inference.hpp"
#include "daemon/tuning/launches/sweep.hpp"
#include "daemon/tuning/measure/effort.hpp"
#include "daemon/tuning/measure/watched_bench.hpp"

namespace gridtune {
namespace {

/// A smaller gain would not show in the program's own time.
constexpr double least_speed_up = 1.02;
/// With no proof, a race may go right by chance, so the advised launch is verified this often
/// again.
constexpr std::size_t final_verifications = 4;

/// One wrong launch refutes the contract, and with it what the others seemed to show.
struct FaultlessWinner final : SweepSink {
  explicit FaultlessWinner(const CapturePlan& of) : plan(of) {}

  void tuned(const Result& result, const std::vector<Measurement>& all) override {
    failed({}, all);
    winner = is_refuted ? std::nullopt : std::optional{result};
    measurements = all;
  }
  void failed(const Failure& failure, const std::vector<Measurement>& all) override {
    problem = failure.reason;
    is_refuted = std::ranges::any_of(all, [](const Measurement& each) {
      return each.outcome == Outcome::wrong || each.outcome == Outcome::crashed ||
             each.outcome == Outcome::hung;
    });
  }
  void started(const Size& /*size*/, double /*fraction*/) override { has_started = true; }
  [[nodiscard]] bool out_of_time() const override { return has_started && plan.out_of_time(); }

  const CapturePlan& plan;
  bool has_started = false;
  std::optional<Result> winner;
  std::vector<Measurement> measurements;
  std::string problem;
  bool is_refuted = false;
};

bool stays_right(const CapturePlan& plan, CaptureBench& bench, const Launch& launch,
                 bool& bit_identical) try {
  const std::vector<Verdict> verdicts =
      bench.verify_on_all(std::vector(plan.by_experiment ? final_verifications : 1, launch));
  bit_identical = std::ranges::all_of(verdicts, &Verdict::bit_identical);
  return std::ranges::all_of(verdicts, [](const Verdict& each) { return each.flaw == Flaw::none; });
} catch (const BenchFault&) {
  return false;
}

/// Back-to-back launches find their data in L2, which the program's other kernels may not leave
/// there. The search takes the state in which the recorded launch is as fast as it was there.
CacheMode cache_like_program(const CapturePlan& plan, CaptureBench& bench) {
  constexpr double tracing_ns = 1500;
  constexpr double telling_slowdown = 1.2;
  const Prepared prepared = bench.prepare({});
  if (plan.program_ns == 0 || prepared.bytes > 2 * plan.target.device.l2_bytes ||
      Effort{plan.program_ns, CacheEffect::none}.slow()) {
    return plan.options.cache;
  }
  const auto time_in = [&](CacheMode cache) {
    const std::array bursts{Burst{bench.recorded(), cache == CacheMode::warm ? 4U : 1U, 1}};
    const std::vector<double> samples = bench.burst({.cache = cache}, bursts, 2).at(0).samples;
    return samples.empty() ? 0 : std::ranges::min(samples);
  };
  const double in_program = plan.program_ns - tracing_ns;
  const double warm = time_in(CacheMode::warm);
  return in_program > telling_slowdown * warm && 2 * in_program > warm + time_in(CacheMode::cold)
             ? CacheMode::cold
             : CacheMode::warm;
}

Result as_recorded(Result result, const Launch& recorded) {
  result.policy = result.default_policy;
  result.launch = recorded;
  result.time_ns = result.default_time_ns.value_or(result.time_ns);
  result.decision = Decision::default_is_best;
  return result;
}

/// Keeps the contract's winner if it is the best so far. Returns false if a launch that the
/// contract allows is wrong.
bool try_contract(const CapturePlan& plan, const Contract& contract, CaptureBench& bench,
                  CaptureFindings& found) {
  SweepPlan sweep{
      at_captured_size(plan.kernel, contract), plan.target, {only_size(contract)}, plan.options};
  sweep.options.cache = cache_like_program(plan, bench);
  FaultlessWinner sink{plan};
  run_sweep(sweep, bench, sink);
  Advice& advice = found.advice;
  if (!sink.winner) {
    return sink.is_refuted || plan.by_experiment ? !sink.is_refuted
                                                 : throw Error("{}", sink.problem);
  }
  const Result& winner = *sink.winner;
  advice.disturbed = advice.disturbed || winner.disturbed;
  const bool is_faster =
      speed_up(winner).value_or(1) >= std::max(least_speed_up, advice.speed_up());
  const bool gains =
      is_faster && winner.default_time_ns.value_or(0) - winner.time_ns >= plan.least_saving_ns;
  if (gains) {
    bench.add_other_inputs(advice);
  }
  if (bool identical = false; gains && stays_right(plan, bench, winner.launch, identical)) {
    advice.gain = {winner.launch,  winner.policy,           contract,
                   winner.time_ns, *winner.default_time_ns, identical};
  } else if (gains) {
    return false;
  }
  if (!plan.by_experiment) {
    found.winner = gains ? winner : as_recorded(winner, bench.recorded());
    found.measurements = std::move(sink.measurements);
    found.has_slight_gain = is_faster && !gains;
  }
  return true;
}

AllowedChanges changes_under(const Contract& contract) {
  const auto is_tied = [](const gridtune_axis& axis) { return axis.mapping < GRIDTUNE_PER_BLOCK; };
  const auto strides = [](const gridtune_axis& axis) { return axis.grid_stride != 0; };
  return {std::ranges::any_of(contract.axes, is_tied),
          std::ranges::all_of(
              contract.axes,
              [&](const gridtune_axis& axis) { return !is_tied(axis) || strides(axis); }),
          std::ranges::any_of(contract.axes, strides)};
}

}  // namespace

KernelSpec at_captured_size(KernelSpec spec, const Contract& contract) {
  spec.contract = contract;
  for (gridtune_axis& axis : spec.contract.axes) {
    axis.max_size = axis.min_size;
  }
  spec.sizes = {only_size(contract)};
  spec.range = {spec.sizes.front(), spec.sizes.front()};
  return spec;
}

CaptureFindings advise(const CapturePlan& plan, CaptureBench& bench) {
  const CaptureSpec& capture = plan.kernel.capture;
  CaptureFindings found{{.kernel = capture.symbol, .present = capture.recorded}};
  Advice& advice = found.advice;
  bench.replay(advice);
  plan.progressed(0.2);
  advice.proved = !plan.by_experiment;
  const Inference inferred =
      advice.proved ? Inference{changes_under(capture.proved.value()), {*capture.proved}}
                    : infer_contracts(bench, plan.target);
  advice.freedoms = inferred.freedoms;
  plan.progressed(0.6);
  for (const Contract& contract : inferred.contracts) {
    if (!try_contract(plan, contract, bench, found) && advice.proved) {
      advice.proved = false;
      advice.freedoms = {};
      advice.reason = refutation;
      found.is_refuted = true;
    }
  }
  if (advice.proved && !capture.reason.empty()) {
    advice.proved = false;
    advice.freedoms = {};
    advice.reason = capture.reason;
  }
  return found;
}

void add_rewrites(const CapturePlan& plan, CaptureBench& bench, RewriteCompilers& compilers,
                  CaptureFindings& found) {
  if (!found.winner || found.is_refuted) {
    return;
  }
  Result& winner = *found.winner;
  const KernelOnDevice kernel{at_captured_size(plan.kernel, plan.kernel.capture.proved.value()),
                              plan.target};
  // With more work in each thread, a block for each item may beat the winner's grid-stride loop.
  const RewritePlan rewriting{
      .kernel = kernel,
      .winner = winner,
      .problem = {.baseline = bench.recorded(), .cache = winner.cache},
      .other_policies = {winner.default_policy, Policy::exact(bench.recorded().block)},
      .may_alternate = true,
      .least_moved_bytes = bench.prepare({}).bytes,
      .least_saving_ns = plan.least_saving_ns,
      .out_of_time = plan.out_of_time,
      .add_inputs = [&] { bench.add_other_inputs(found.advice); }};
  WatchedBench watched{bench, plan.options.yields};
  RewriteFindings searched = search_rewrites(rewriting, watched, compilers);
  winner.rewritten = std::move(searched.winners);
  if (searched.is_refuted) {
    found = {.advice = {.kernel = found.advice.kernel,
                        .present = found.advice.present,
                        .reason = refutation},
             .is_refuted = true};
  } else if (!winner.rewritten.empty()) {
    found.advice.rewritten = winner.rewritten.front();
    found.has_slight_gain = false;
  }
}

}  // namespace gridtune
