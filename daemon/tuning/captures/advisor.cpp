#include "daemon/tuning/captures/advisor.hpp"

#include <array>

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
    const bool faultless = std::ranges::none_of(all, [](const Measurement& each) {
      return each.outcome == Outcome::wrong || each.outcome == Outcome::crashed ||
             each.outcome == Outcome::hung;
    });
    winner = faultless ? std::optional{result} : std::nullopt;
  }

  std::optional<Result> winner;
};

std::optional<Result> sweep(KernelSpec spec, const Contract& contract, CaptureBench& bench,
                            const Target& target) {
  spec.contract = contract;
  spec.sizes = {only_size(contract)};
  spec.range = {spec.sizes.front(), spec.sizes.front()};
  FaultlessWinner sink;
  run_sweep({spec, target}, bench, sink);
  return sink.winner;
}

bool stays_right(CaptureBench& bench, const Launch& launch, bool& bit_identical) try {
  const std::vector<Verdict> verdicts = bench.verify({}, std::vector(final_verifications, launch));
  bit_identical = std::ranges::all_of(verdicts, &Verdict::bit_identical);
  return std::ranges::all_of(verdicts, [](const Verdict& each) { return each.flaw == Flaw::none; });
} catch (const BenchFault&) {
  return false;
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

Advice advise(const KernelSpec& spec, CaptureBench& bench, const Target& target,
              const std::function<void(double)>& progressed) {
  Advice advice{.kernel = spec.name, .present = bench.recorded()};
  try {
    bench.replay(advice);
    progressed(0.2);
    const Inference inferred = infer_contracts(bench, target);
    advice.freedoms = inferred.freedoms;
    progressed(0.6);
    for (const Contract& contract : inferred.contracts) {
      const auto winner = sweep(spec, contract, bench, target);
      const double ratio = winner ? speed_up(*winner).value_or(1) : 1;
      advice.disturbed = advice.disturbed || (winner && winner->disturbed);
      if (bool identical = false; ratio >= std::max(least_speed_up, advice.speed_up()) &&
                                  stays_right(bench, winner->launch, identical)) {
        advice.gain = {winner->launch,  winner->policy,           contract,
                       winner->time_ns, *winner->default_time_ns, identical};
      }
    }
  } catch (const Error& error) {
    advice.obstacle = error.what();
  }
  return advice;
}

}  // namespace gridtune
