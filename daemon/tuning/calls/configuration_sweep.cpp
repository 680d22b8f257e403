#include "daemon/tuning/calls/configuration_sweep.hpp"

#include <algorithm>

#include "daemon/tuning/calls/consensus.hpp"
#include "daemon/tuning/launches/race.hpp"
#include "daemon/tuning/measure/watched_bench.hpp"

namespace gridtune {
namespace {

constexpr double indifference = 0.003;

Policy policy_of_build(std::size_t build) { return Policy::exact(launch_of_build(build).block); }

/// A kernel whose launches stand for the builds, so that they are timed and raced as launches are.
KernelOnDevice stand_in_for(const SweepPlan& plan, std::size_t default_build) {
  KernelSpec spec = plan.kernel;
  spec.contract = complete(Contract{}
                               .work(unmapped())
                               .block_x(1, max_call_builds)
                               .default_block(launch_of_build(default_build).block));
  Target target = plan.target;
  target.function.max_threads = max_block_threads;
  return {std::move(spec), std::move(target)};
}

/// It allows the build's own launch at the tuned size, and no other.
Variant variant_of(const Build& build) {
  const auto& [grid, block, shared_bytes] = build.launch;
  return {.parameters = build.parameters,
          .contract = complete(Contract{}
                                   .work(unmapped(grid.x), unmapped(grid.y), unmapped(grid.z))
                                   .blocks({block})
                                   .default_block(block)
                                   .shared_bytes(shared_bytes)),
          .function = build.function};
}

class ConfigurationSweep {
 public:
  ConfigurationSweep(const SweepPlan& plan, const Call& call, const BenchOpener& open)
      : plan_(plan),
        call_(call),
        consensus_(find_consensus(call, open, {.cache = plan.options.cache})),
        opened_(open(consensus_.input)),
        bench_(*opened_, false) {}

  void report_to(SweepSink& sink) {
    std::optional<Result> winner;
    std::string problem = obstacle();
    try {
      winner = problem.empty() ? std::optional{time(entrants())} : std::nullopt;
    } catch (const KernelIsBroken& broken) {
      problem = broken.what();
    }
    std::vector<Measurement> all = consensus_.measurements;
    all.insert(all.end(), call_.others.begin(), call_.others.end());
    if (winner) {
      winner->evaluations = winner->candidates = static_cast<std::uint32_t>(all.size());
      sink.tuned(*winner, all);
    } else {
      sink.failed({plan_.kernel.name, call_.size, problem}, all);
    }
  }

 private:
  [[nodiscard]] bool has_earlier_winner() const {
    return call_.purpose == CallPurpose::race || call_.purpose == CallPurpose::confirm;
  }

  [[nodiscard]] std::string obstacle() const {
    const Indices& right = consensus_.right;
    if (right.empty()) {
      return consensus_.problem;
    }
    if (has_earlier_winner() && right.front() != 0) {
      return "the earlier winner fails here: " + consensus_.measurements.front().detail;
    }
    return call_.purpose == CallPurpose::confirm && right.size() != call_.builds.size()
               ? "the winner of a nearby size is not confirmed here"
               : "";
  }

  /// A build that has been wrong at one size may be wrong at any that it would serve, so it wins
  /// only where no other is right.
  Indices entrants() {
    if (call_.purpose == CallPurpose::confirm) {
      return {0};
    }
    Indices trusted = consensus_.right;
    std::erase_if(trusted, [this](std::size_t build) {
      Measurement& each = consensus_.measurements[build];
      const bool has_failed =
          std::ranges::count(plan_.failed, each.parameters, &FailedChoice::parameters) != 0;
      if (has_failed) {
        each.outcome = Outcome::untimed;
        each.detail = "it has given a wrong result before";
      }
      return has_failed;
    });
    return trusted.empty() ? consensus_.right : trusted;
  }

  Result time(const Indices& builds) {
    const KernelOnDevice kernel = stand_in_for(plan_, builds.front());
    LaunchRunner runner{kernel, bench_, plan_.options, ignore_note};
    std::vector<Policy> policies;
    std::ranges::transform(builds, std::back_inserter(policies), policy_of_build);
    Trials trials{runner, Size{}, policies};
    Indices entered;
    std::ranges::transform(policies, std::back_inserter(entered),
                           [&](const Policy& policy) { return trials.find(policy).value(); });
    trials.screen(entered);
    const bool has_incumbent = has_earlier_winner() && builds.front() == 0;
    RaceResult standings =
        race(trials, {has_incumbent ? std::optional{policies.front()} : std::nullopt},
             [] { return false; });

    // Of those that are as fast as the leader, the first in the program's list wins, so that noise
    // seldom changes it.
    const auto time_of = [&](const Policy& each) { return trials.timed(*trials.find(each)).ns; };
    const double as_fast = time_of(standings.contenders.front()) * (1 + indifference);
    std::ranges::sort(standings.contenders, {}, [&](const Policy& each) {
      return std::pair{std::max(time_of(each), as_fast), each.block.x};
    });
    const auto passes_again = [&](const Policy& policy) {
      const std::size_t trial = trials.find(policy).value();
      trials.verify({trial});
      return trials.alive(trial);
    };
    const auto found = std::ranges::find_if(standings.contenders, passes_again);
    const Policy best = found != standings.contenders.end() ? *found : policies.front();
    for (const Measurement& timed : trials.measurements()) {
      Measurement& own = consensus_.measurements.at(build_of_launch(timed.launch));
      own = {own.policy,   own.launch, timed.outcome, timed.detail, timed.screening,
             timed.bursts, {},         own.parameters};
    }
    Result result = as_winner(trials.result_of(best, {}));
    result.ties = standings.ties;
    result.decision = best != policies.front() ? Decision::faster
                      : has_incumbent          ? Decision::kept_incumbent
                                               : Decision::default_is_best;
    if (has_incumbent) {
      result.default_time_ns.reset();  // The list's first configuration has not run.
    }
    return result;
  }

  /// Puts the build's own launch and parameters in the place of those that stood for it.
  Result as_winner(Result result) {
    const std::size_t index = build_of_launch(result.launch);
    const Build& build = call_.builds[index];
    result.size = call_.size;
    result.range = {call_.size, call_.size};
    result.policy = consensus_.measurements[index].policy;
    result.default_policy =
        consensus_.measurements[build_of_launch({1, result.default_policy.block})].policy;
    result.launch = build.launch;
    result.bit_identical = std::ranges::binary_search(consensus_.bit_identical, index);
    result.disturbed = bench_.disturbance() != Disturbance::none;
    result.occupancy = static_cast<double>(build.resident_blocks * build.launch.block.volume()) /
                       plan_.target.device.threads_per_sm;
    result.parameters = build.parameters;
    result.variant = variant_of(build);
    result.list_hash = call_.list_hash;
    result.build_hash = build.code_hash;
    return result;
  }

  const SweepPlan& plan_;
  const Call& call_;
  Consensus consensus_;
  std::unique_ptr<Bench> opened_;
  WatchedBench bench_;
};

}  // namespace

void run_configuration_sweep(const SweepPlan& plan, const Call& call, const BenchOpener& open,
                             SweepSink& sink) {
  ConfigurationSweep{plan, call, open}.report_to(sink);
}

}  // namespace gridtune
