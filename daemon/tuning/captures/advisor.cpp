#include "daemon/tuning/captures/advisor.hpp"

#include <algorithm>

#include <gridtune/plan.hpp>

#include "daemon/tuning/captures/inference.hpp"
#include "daemon/tuning/launches/sweep.hpp"

namespace gridtune {
namespace {

/// A smaller gain is not worth an edit, and would not show in the program's own time.
constexpr double least_speed_up = 1.05;
/// A race may go right by chance, so the launch that is advised is verified this often again.
constexpr std::size_t final_verifications = 4;

/// One wrong launch refutes the contract, and with it what the others seemed to show.
struct FaultlessWinner final : SweepSink {
  void tuned(const Result& result, const std::vector<Measurement>& all) override {
    is_refuted = std::ranges::any_of(all, [](const Measurement& each) {
      return each.outcome == Outcome::wrong || each.outcome == Outcome::crashed ||
             each.outcome == Outcome::hung;
    });
    winner = is_refuted ? std::nullopt : std::optional{result};
  }

  std::optional<Result> winner;
  bool is_refuted = false;
};

bool stays_right(CaptureBench& bench, const Launch& launch, bool& bit_identical) try {
  const std::vector<Verdict> verdicts = bench.verify({}, std::vector(final_verifications, launch));
  bit_identical = std::ranges::all_of(verdicts, &Verdict::bit_identical);
  return std::ranges::all_of(verdicts, [](const Verdict& each) { return each.flaw == Flaw::none; });
} catch (const BenchFault&) {
  return false;
}

/// Keeps the contract's winner in `advice` if it is the best so far. Returns false if a launch that
/// the contract allows is wrong.
bool try_contract(KernelSpec spec, const Contract& contract, CaptureBench& bench,
                  const Target& target, Advice& advice) {
  spec.contract = contract;
  spec.sizes = {only_size(contract)};
  spec.range = {spec.sizes.front(), spec.sizes.front()};
  FaultlessWinner sink;
  run_sweep({spec, target}, bench, sink);
  const std::optional<Result>& winner = sink.winner;
  advice.disturbed = advice.disturbed || (winner && winner->disturbed);
  if (!winner || speed_up(*winner).value_or(1) < std::max(least_speed_up, advice.speed_up())) {
    return !sink.is_refuted;
  }
  bool identical = false;
  if (!stays_right(bench, winner->launch, identical)) {
    return false;
  }
  advice.gain = {winner->launch,  winner->policy,           contract,
                 winner->time_ns, *winner->default_time_ns, identical};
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

Launch recorded_launch(const KernelSpec& spec) {
  Launch launch;
  Plan{spec.contract,
       Policy::exact(spec.contract.default_launch.block),
       {1, max_block_threads, UINT32_MAX - 1}}
      .launch({}, launch);
  return launch;
}

Advice advise(const KernelSpec& spec, const std::optional<Contract>& proved, CaptureBench& bench,
              const Target& target, const std::function<void(double)>& progressed) {
  Advice advice{.kernel = spec.name, .present = bench.recorded()};
  try {
    bench.replay(advice);
    progressed(0.2);
    const Inference inferred =
        proved ? Inference{changes_under(*proved), {*proved}} : infer_contracts(bench, target);
    advice.freedoms = inferred.freedoms;
    advice.proved = proved.has_value();
    progressed(0.6);
    for (const Contract& contract : inferred.contracts) {
      if (!try_contract(spec, contract, bench, target, advice) && proved) {
        advice.proved = false;
        advice.freedoms = {};
        advice.reason =
            "a launch that its code allows gave another result, as a data race or the order of "
            "atomics can cause";
      }
    }
  } catch (const Error& error) {
    advice.obstacle = error.what();
  }
  return advice;
}

}  // namespace gridtune
