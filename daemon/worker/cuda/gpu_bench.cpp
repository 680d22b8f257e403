#include "daemon/worker/cuda/gpu_bench.hpp"

#include <cstdlib>
#include <map>
#include <optional>

#include "client/model/text.hpp"
#include "daemon/worker/cuda/activity_trace.hpp"
#include "daemon/worker/cuda/bursts.hpp"
#include "daemon/worker/cuda/contention_detector.hpp"
#include "daemon/worker/cuda/counters.hpp"
#include "daemon/worker/cuda/rewrites.hpp"
#include "daemon/worker/cuda/screening.hpp"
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
      : workload(context, kernel, problem), verifier(workload) {}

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
  ContentionDetector contention{context};
  std::string cupti_problem = start_timer();
  std::map<const Kernel*, LoadedKernel> kernels;
  RewrittenFunctions rewritten;
  std::optional<PreparedProblem> current;

  LoadedKernel& load(const Kernel& kernel) {
    return kernels.try_emplace(&kernel, kernel, context.device()).first->second;
  }

  PreparedProblem& prepare(const Kernel& kernel, const Problem& problem) {
    LoadedKernel& loaded = load(kernel);
    if (!current || !current->workload.is_for(loaded, problem)) {
      current.emplace(context, loaded, problem);
    }
    return *current;
  }

  Reply answer(const WorkerRequest& request, PreparedProblem& ready, const RewritableKernel* code) {
    const CacheMode cache = request.problem.cache;
    const std::optional<Rewrite>& rewrite = request.problem.rewrite;
    ready.workload.use(rewrite ? &rewritten.load(*rewrite, ready.workload, *code) : nullptr);
    switch (request.command) {
      case WorkerCommand::rewrites:
        return offer_for(ready.workload, *code);
      case WorkerCommand::screen:
        return (cupti_problem.empty() ? screen_with_cupti : screen_with_events)(
            ready.workload, ready.timing_plan(cache), request.launches, request.warm_ups,
            request.rounds);
      case WorkerCommand::burst: {
        auto timings =
            time_bursts(ready.workload, ready.timing_plan(cache), request.bursts, request.rounds);
        contention.consider(request.bursts, timings);
        return timings;
      }
      case WorkerCommand::verify:
        return ready.verifier.verify(request.launches);
      case WorkerCommand::count:
        return read_counters(ready.workload, {.cold = cache == CacheMode::cold}, request.launches);
      default:
        return ready.verifier.prepared();
    }
  }
};

GpuBench::GpuBench() : state_(std::make_unique<State>()) {}
GpuBench::~GpuBench() = default;

Probe GpuBench::probe() const { return {state_->context.device(), state_->cupti_problem}; }

Target GpuBench::open(const Kernel& kernel) {
  const LoadedKernel& loaded = state_->load(kernel);
  Target target{
      state_->context.device(), loaded.info(),
      loaded.resident_blocks(), state_->cupti_problem.empty() ? Timer::cupti : Timer::events,
      state_->cupti_problem,    kernel.variant()};
  if (target.variant) {
    target.variant->function = target.function;
  }
  return target;
}

/// The pool may be full of what earlier problems needed, so a lack of memory gets a second try.
Reply GpuBench::run(const Kernel& kernel, const WorkerRequest& request,
                    const RewritableKernel* code) {
  Context& context = state_->context;
  context.pool().limit_to(request.problem.memory_limit);
  for (bool retried = false;; retried = true) {
    try {
      context.stream().recycle_events();
      return state_->answer(request, state_->prepare(kernel, request.problem), code);
    } catch (const RequestFailure& failure) {
      state_->current.reset();
      if (failure.kind() != WorkerErrorKind::out_of_memory) {
        throw;
      }
      context.pool().clear();
      if (retried) {
        throw;
      }
    } catch (const Rejection& rejection) {
      state_->current.reset();
      if (request.command != WorkerCommand::prepare) {
        throw;
      }
      return Prepared{
          {.flaw = Flaw::rejected, .bit_identical = false, .message = rejection.what()}};
    } catch (...) {
      state_->current.reset();  // It may have been left halfway through a refill.
      throw;
    }
  }
}

void GpuBench::forget_kernels() {
  state_->current.reset();
  state_->rewritten.clear();
  state_->kernels.clear();
}

void GpuBench::free_memory() {
  forget_kernels();
  state_->context.pool().clear();
}

bool GpuBench::is_contended() { return state_->contention.is_contended(); }

}  // namespace gridtune::worker
