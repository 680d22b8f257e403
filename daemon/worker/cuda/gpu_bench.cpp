#include "daemon/worker/cuda/gpu_bench.hpp"

#include <cstdlib>
#include <map>
#include <optional>

#include "client/model/text.hpp"
#include "daemon/worker/cuda/activity_trace.hpp"
#include "daemon/worker/cuda/bursts.hpp"
#include "daemon/worker/cuda/counters.hpp"
#include "daemon/worker/cuda/screening.hpp"
#include "daemon/worker/cuda/sentinel.hpp"
#include "daemon/worker/cuda/verifier.hpp"
#include "daemon/worker/kernels/failure.hpp"

namespace gridtune::worker {
namespace {

/// Returns why CUPTI is not used, with the remedy; empty if it is.
std::string start_timer() {
  const char* variable = std::getenv("GRIDTUNE_TIMER");
  const std::string_view timer = variable != nullptr ? variable : "";
  if (timer == "events") {
    return "GRIDTUNE_TIMER=events is set; start the daemon without it to use CUPTI";
  }
  if (!timer.empty() && timer != "cupti") {
    throw Error("GRIDTUNE_TIMER is \"{}\", and must be cupti or events", printable(timer));
  }
  return attach_tracer();
}

/// A workload with its verified baseline, and what has been learnt about timing it.
struct PreparedProblem {
  PreparedProblem(Context& context, LoadedKernel& kernel, const Problem& problem)
      : workload(context, kernel, problem.size, problem.baseline), verifier(workload) {}

  TimingPlan timing_plan(CacheMode cache) {
    TimingPlan plan{.cold = cache == CacheMode::cold,
                    .baseline_ns = verifier.prepared().baseline_ns};
    if (!restore_inouts) {
      restore_inouts = needs_restoring(workload, plan);
    }
    plan.restore_inouts = *restore_inouts;
    return plan;
  }

  Workload workload;
  Verifier verifier;
  std::optional<bool> restore_inouts;
};

}  // namespace

struct GpuBench::State {
  Context context;
  Sentinel sentinel{context};
  std::string cupti_problem = start_timer();
  std::map<const gridtune_plugin_kernel*, LoadedKernel> kernels;
  std::optional<PreparedProblem> current;

  LoadedKernel& load(const PluginKernel& kernel) {
    return kernels.try_emplace(kernel.abi, kernel, context.device()).first->second;
  }

  PreparedProblem& prepare(const PluginKernel& kernel, const Problem& problem) {
    LoadedKernel& loaded = load(kernel);
    if (!current || &current->workload.kernel() != &loaded ||
        current->workload.size() != problem.size ||
        current->workload.baseline() != problem.baseline) {
      current.emplace(context, loaded, problem);
    }
    return *current;
  }

  /// The pool may be full of what earlier problems needed, so a lack of memory gets a second try.
  template <class Work>
  auto with_problem(const PluginKernel& kernel, const Problem& problem, Work work) {
    context.pool().limit_to(problem.memory_limit);
    for (bool retried = false;; retried = true) {
      try {
        context.stream().recycle_events();
        return work(prepare(kernel, problem));
      } catch (const RequestFailure& failure) {
        current.reset();
        if (failure.kind() != WorkerErrorKind::out_of_memory) {
          throw;
        }
        context.pool().clear();
        if (retried) {
          throw;
        }
      } catch (...) {
        current.reset();  // It may have been left halfway through a refill.
        throw;
      }
    }
  }
};

GpuBench::GpuBench() : state_(std::make_unique<State>()) {}
GpuBench::~GpuBench() = default;

Probe GpuBench::probe() const { return {state_->context.device(), state_->cupti_problem}; }

Target GpuBench::open(const PluginKernel& kernel) {
  const LoadedKernel& loaded = state_->load(kernel);
  Target target{
      state_->context.device(), loaded.info(),
      loaded.resident_blocks(), state_->cupti_problem.empty() ? Timer::cupti : Timer::events,
      state_->cupti_problem,    kernel.variant};
  if (target.variant) {
    target.variant->function = target.function;
  }
  return target;
}

Prepared GpuBench::prepare(const PluginKernel& kernel, const Problem& problem) {
  try {
    return state_->with_problem(kernel, problem,
                                [](PreparedProblem& ready) { return ready.verifier.prepared(); });
  } catch (const Rejection& rejection) {
    return {{.flaw = Flaw::rejected, .bit_identical = false, .message = rejection.what()}};
  }
}

std::vector<Timing> GpuBench::screen(const PluginKernel& kernel, const Problem& problem,
                                     std::span<const Launch> launches, std::uint32_t warm_ups,
                                     std::uint32_t rounds) {
  const auto screener = state_->cupti_problem.empty() ? screen_with_cupti : screen_with_events;
  return state_->with_problem(kernel, problem, [&](PreparedProblem& ready) {
    return screener(ready.workload, ready.timing_plan(problem.cache), launches, warm_ups, rounds);
  });
}

std::vector<Timing> GpuBench::burst(const PluginKernel& kernel, const Problem& problem,
                                    std::span<const Burst> bursts, std::uint32_t rounds) {
  return state_->with_problem(kernel, problem, [&](PreparedProblem& ready) {
    auto timings = time_bursts(ready.workload, ready.timing_plan(problem.cache), bursts, rounds);
    state_->sentinel.consider(bursts, timings);
    return timings;
  });
}

std::vector<Verdict> GpuBench::verify(const PluginKernel& kernel, const Problem& problem,
                                      std::span<const Launch> launches) {
  return state_->with_problem(
      kernel, problem, [&](PreparedProblem& ready) { return ready.verifier.verify(launches); });
}

std::vector<Counters> GpuBench::count(const PluginKernel& kernel, const Problem& problem,
                                      std::span<const Launch> launches) {
  return state_->with_problem(kernel, problem, [&](PreparedProblem& ready) {
    return read_counters(ready.workload, {.cold = problem.cache == CacheMode::cold}, launches);
  });
}

void GpuBench::forget_kernels() {
  state_->current.reset();
  state_->kernels.clear();
}

bool GpuBench::sees_neighbour() { return state_->sentinel.sees_neighbour(); }

}  // namespace gridtune::worker
