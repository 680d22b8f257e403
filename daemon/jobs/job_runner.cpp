#include <algorithm>
#include <optional>

#include "client/model/keys/hash.hpp"
#include "client/model/text.hpp"
#include "daemon/catalog/validation.hpp"
#include "daemon/exchange/peer_file.hpp"
#include "daemon/jobs/compiled_family.hpp"
#include "daemon/jobs/gpu_lock.hpp"
#include "daemon/jobs/gpu_queue.hpp"
#include "daemon/jobs/rewriting.hpp"
#include "daemon/tuning/calls/configuration_sweep.hpp"
#include "daemon/tuning/calls/consensus.hpp"
#include "daemon/tuning/captures/advisor.hpp"
#include "daemon/tuning/launches/sweep.hpp"
#include "daemon/tuning/variants/family.hpp"

namespace gridtune {
namespace {

using TimePoint = std::chrono::steady_clock::time_point;

std::vector<Result> winners_on(const DeviceModel& model, const std::vector<Served>& devices) {
  const auto found = std::ranges::find(
      devices, model, [](const Served& served) { return served.target.device.model; });
  return found != devices.end() ? found->winners : std::vector<Result>{};
}

/// A wrong winner is a mistake, unless the check has named that failure already.
void add_mistakes(const std::vector<WinnerVerdict>& verdicts, CheckResult& check) {
  for (const WinnerVerdict& verdict : verdicts) {
    const Parameters& parameters = verdict.winner.parameters;
    const std::string example =
        (parameters.empty() ? "" : fmt::format("with {}, ", to_text(parameters))) + verdict.reason;
    if ((verdict.finding == WinnerVerdict::Finding::wrong || verdict.has_wrong_rewrite) &&
        !verdict.known && std::ranges::count(check.mistakes, example, &Mistake::example) == 0) {
      check.mistakes.push_back({example});
    }
  }
}

/// One `run` for each kind of work.
class WorkRunner {
 public:
  WorkRunner(JobSink& sink, Worker* worker, Host& host)
      : sink_(sink),
        assignment_(sink.assignment()),
        task_(assignment_.task),
        spec_(task_.spec.capture.proved ? at_captured_size(task_.spec, *task_.spec.capture.proved)
                                        : task_.spec),
        cancellation_(sink.cancellation()),
        worker_(worker),
        host_(host),
        began_(host.steady_time()) {}

  [[nodiscard]] WorkList::Duration spent() const { return host_.steady_time() - began_; }

  void run(const work::Sweep& sweep) {
    if (task_.spec.kind == PluginKind::capture) {
      if (const Advice advice = tune_capture({sweep.plugin}); advice.stored_as.empty()) {
        throw Error("{}", advice.obstacle.empty() ? advice.reason : advice.obstacle);
      }
      return;
    }
    sweep_on_gpu(*sweep.plugin, [&](const SweepPlan& plan, Bench& bench, Family* family) {
      RewritingSink rewriting{
          host_, *worker_, sink_, plan, *sweep.plugin, [&](const Parameters& variant) {
            return worker_->bench(*sweep.plugin, spec_.name, variant, cancellation_);
          }};
      const bool rewrites = plan.options.rewrites && spec_.kind == PluginKind::manifest;
      SweepSink& sink = rewrites ? static_cast<SweepSink&>(rewriting) : sink_;
      family != nullptr ? run_family_sweep(plan, *family, sink) : run_sweep(plan, bench, sink);
    });
  }

  void run(const work::Pin& pin) {
    sweep_on_gpu(*pin.plugin, [&](const SweepPlan& plan, Bench& bench, Family* /*family*/) {
      run_pinning(plan, pin.policy, bench, sink_);
    });
  }

  void run(const work::Check& check) {
    CheckFindings findings{{task_.spec.name}};
    DeviceModel model;
    std::vector<WinnerVerdict> verdicts;
    try {
      const auto bench = bench_of(*check.plugin);
      const Target target = bench->open();
      check_target(target);
      model = target.device.model;
      const GpuLock lock = lock_gpu(target.device);
      const auto started = std::bind_front(&JobSink::started, &sink_);
      const auto family = family_of(*check.plugin, model);
      findings = family ? check_family(spec_, *family, task_.sizes, started, assignment_.failed)
                        : check_contract({spec_, target}, task_.sizes, *bench, started,
                                         assignment_.failed);
      WinnerCheckPlan stored{winners_on(model, assignment_.incumbents), task_.sizes,
                             std::exchange(findings.failures, {})};
      std::ranges::move(winners_on(model, assignment_.unverified),
                        std::back_inserter(stored.winners));
      verdicts = recheck(std::move(stored), target, *bench, family.get());
      add_mistakes(verdicts, findings.result);
    } catch (const WorkerUnavailable& error) {
      throw WorkerUnavailable("a check needs a GPU, and none can be used: {}", error.what());
    } catch (const SizeUnavailable& error) {
      findings.result.notes.emplace_back(error.what());
    } catch (const Error& error) {
      findings.result.mistakes.push_back({.example = error.what(), .launches = 0});
    }
    sink_.checked(std::move(findings), model.name);
    sink_.rechecked(model, std::move(verdicts));
  }

  void run(const work::Replay& replay) {
    ReplayBench bench{*replay.recorded, replay.recording, assignment_.options.seed};
    SweepPlan plan{task_.spec, bench.open(), task_.sizes, assignment_.options};
    plan.options.cache = replay.recorded->cache;
    sink_.begin_sweep(plan, {}, std::nullopt);
    run_sweep(plan, bench, sink_);
  }

  void run(const work::PeerReplay& replay) {
    Result result = search_peer_results(*replay.results, assignment_.options, [this](double done) {
      sink_.progress(done, task_.spec.name);
    });
    result.device = std::string{replay_prefix} + replay.recording;
    sink_.peer_results_searched(std::move(result), replay.results->device);
  }

  void run(const work::Advise& capture) {
    const CaptureSpec& spec = task_.spec.capture;
    sink_.advised(
        capture.unproved || (spec.proved && (spec.reason.empty() || assignment_.options.rewrites))
            ? tune_capture(capture)
            : Advice{.kernel = spec.symbol, .present = spec.recorded, .reason = spec.reason});
  }

  void run(const work::Call& work) {
    try {
      tune_call(*work.call, work.path);
    } catch (const std::exception&) {
      worker_->release(work.path, {});
      throw;
    }
    worker_->release(work.path, {});
  }

 private:
  void tune_call(const Call& call, const std::string& path) {
    const BenchOpener open = inputs_of(path);
    SweepPlan plan{spec_, open({})->open(), {call.size}, assignment_.options};
    check_target(plan.target);
    plan.failed = assignment_.failed;
    const GpuLock lock = lock_gpu(plan.target.device);
    sink_.begin_sweep(plan, {}, std::nullopt);
    if (call.launches) {
      plan.kernel = at_captured_size(spec_, *call.launches);
      const CaptureInput input = input_for_launches(call, *open({}));
      RewritingSink rewriting{host_, *worker_,
                              sink_, plan,
                              path,  [&](const Parameters& /*variant*/) { return open(input); }};
      const bool rewrites = plan.options.rewrites && !call.ptx.empty();
      run_sweep(plan, *open(input), rewrites ? static_cast<SweepSink&>(rewriting) : sink_);
    } else {
      run_configuration_sweep(plan, call, open, sink_);
    }
  }

  [[nodiscard]] BenchOpener inputs_of(const std::string& capture) const {
    return [this, capture](const CaptureInput& input) {
      return worker_->capture_bench(capture, spec_.name, input, cancellation_);
    };
  }

  [[nodiscard]] std::unique_ptr<Bench> bench_of(const std::string& plugin) const {
    if (spec_.kind == PluginKind::capture) {
      return std::make_unique<CaptureBench>(inputs_of(plugin), spec_.capture, true);
    }
    return worker_->bench(plugin, spec_.name, {}, cancellation_);
  }

  /// Stores the winner of a proved contract. A capture's own failure is reported in the advice.
  Advice tune_capture(const work::Advise& work) try {
    if (std::ranges::any_of(assignment_.failed,
                            [](const FailedChoice& each) { return !each.policy; })) {
      return {
          .kernel = spec_.capture.symbol, .present = spec_.capture.recorded, .reason = refutation};
    }
    CaptureBench bench{inputs_of(*work.plugin), spec_.capture, !work.unproved};
    CapturePlan plan{task_.spec,
                     bench.open(),
                     assignment_.options,
                     work.unproved,
                     work.capture.program_ns,
                     work.capture.least_saving_ns};
    check_target(plan.target);
    const GpuLock lock = lock_gpu(plan.target.device);
    const auto within = [this](std::int64_t budget_ms) {
      const std::optional<JobSink::Deadline> end =
          budget_ms > 0 ? host_.steady_time() + std::chrono::milliseconds{budget_ms}
                        : deadline(nullptr);
      return [this, end] { return end && host_.steady_time() >= *end; };
    };
    plan.out_of_time = within(work.capture.budget_ms);
    plan.progressed = [this](double done) { sink_.progress(done, spec_.name); };
    CaptureFindings found = advise(plan, bench);
    if (plan.options.rewrites && work.capture.is_worth_rewriting) {
      JobRewriteCompilers compilers{
          host_, *worker_, sink_, {*work.plugin, plan.target.device.model}};
      plan.out_of_time = within(work.capture.rewrite_budget_ms);
      add_rewrites(plan, bench, compilers, found);
    }
    if (found.is_refuted) {
      sink_.refuted(spec_.sizes.front());
    } else if (found.winner) {
      const std::vector<Result> incumbents =
          winners_on(plan.target.device.model, assignment_.incumbents);
      if (!found.has_slight_gain ||
          std::ranges::count(incumbents, found.winner->size, &Result::size) == 0) {
        plan.options.cache = found.winner->cache;
        sink_.begin_sweep({spec_, plan.target, {}, plan.options}, {}, std::nullopt);
        sink_.tuned(*found.winner, found.measurements);
      }
      found.advice.stored_as = spec_.name;
    }
    return found.advice;
  } catch (const GpuTaken&) {
    throw;
  } catch (const WorkerUnavailable&) {
    throw;
  } catch (const Error& error) {
    return {.kernel = spec_.capture.symbol,
            .present = spec_.capture.recorded,
            .obstacle = error.what()};
  }

  /// Calls `search(plan, bench, family)` under the GPU's lock. Suspended winners are verified again
  /// before it, and those that it has put in doubt after it.
  template <class Search>
  void sweep_on_gpu(const std::string& plugin, const Search& search) {
    const auto bench = bench_of(plugin);
    SweepPlan plan{spec_, bench->open(), task_.sizes, assignment_.options};
    check_target(plan.target);
    const DeviceModel& model = plan.target.device.model;
    plan.incumbents = winners_on(model, assignment_.incumbents);
    plan.finished = assignment_.finished;
    plan.failed = assignment_.failed;
    const GpuLock lock = lock_gpu(plan.target.device);
    const auto family = family_of(plugin, model);
    const auto recheck_winners = [&](std::vector<Result> winners) {
      std::vector<WinnerVerdict> verdicts =
          recheck({.winners = std::move(winners), .options = plan.options}, plan.target, *bench,
                  family.get());
      sink_.rechecked(model, verdicts);
      return verdicts;
    };
    for (WinnerVerdict& verdict : recheck_winners(winners_on(model, assignment_.unverified))) {
      if (verdict.finding == WinnerVerdict::Finding::right) {
        plan.incumbents.push_back(std::move(verdict.winner));
      }
    }
    sink_.begin_sweep(plan, std::bind_front(&WorkRunner::cubin_of, this, plugin, model),
                      deadline(family.get()));
    search(plan, *bench, family.get());
    recheck_winners(sink_.winners_to_verify_again());
  }

  /// The wait for the lock does not count as time spent.
  [[nodiscard]] GpuLock lock_gpu(const Device& device) {
    const TimePoint asked = host_.steady_time();
    GpuLock lock{device.uuid, cancellation_,
                 [&] { sink_.progress(0, "waiting for another sweep on " + device.model.name); }};
    began_ += host_.steady_time() - asked;
    return lock;
  }

  /// The kernel's variants, or null if it has no parameters.
  [[nodiscard]] std::unique_ptr<CompiledFamily> family_of(const std::string& plugin,
                                                          const DeviceModel& model) const {
    return task_.spec.parameters.empty()
               ? nullptr
               : std::make_unique<CompiledFamily>(host_, *worker_, plugin, model, cancellation_);
  }

  /// The job's budget overrides a manifest's time limit.
  [[nodiscard]] std::optional<JobSink::Deadline> deadline(const CompiledFamily* family) const {
    if (assignment_.time_limit) {
      return began_ + *assignment_.time_limit;
    }
    if (family != nullptr && family->manifest().time_limit) {
      return began_ + *family->manifest().time_limit;
    }
    return std::nullopt;
  }

  [[nodiscard]] std::string cubin_of(const std::string& plugin, const DeviceModel& model,
                                     const Variant& variant) const try {
    std::string cubin = worker_->compiled({plugin, model, variant.parameters}, cancellation_).cubin;
    if (hash_text(hash_bytes(cubin)) != variant.module) {
      throw Error("its compiler changed during the sweep; tune it again");
    }
    return cubin;
  } catch (const BenchRefusal& error) {
    throw Error("{}", error.what());  // This fails the kernel, and not only the current size.
  }

  std::vector<WinnerVerdict> recheck(WinnerCheckPlan plan, const Target& target, Bench& bench,
                                     Family* family) const {
    if (spec_.kind == PluginKind::capture) {  // It runs at one size only.
      std::erase_if(plan.winners,
                    [this](const Result& each) { return !spec_.range.contains(each.size); });
      for (Result& winner : plan.winners) {
        winner.range = spec_.range;
      }
    }
    if (plan.winners.empty()) {
      return {};
    }
    return family != nullptr ? check_winners(plan, task_.spec, *family)
                             : check_winners(plan, {spec_, target}, bench);
  }

  JobSink& sink_;
  const Assignment& assignment_;
  const KernelTask& task_;
  const KernelSpec spec_;  // as far as it can be run
  const Cancellation& cancellation_;
  Worker* worker_;
  Host& host_;
  TimePoint began_;
};

}  // namespace

AssignmentEnd run_assignment(JobSink& sink, Worker* worker, Host& host) {
  const KernelTask& task = sink.assignment().task;
  WorkRunner runner{sink, worker, host};
  AssignmentEnd end;
  try {
    sink.progress(0, task.spec.name);
    std::visit([&runner](const auto& work) { runner.run(work); }, task.work);
  } catch (const Cancelled&) {
    end = {AssignmentEnd::Why::cancelled};
  } catch (const GpuTaken& error) {
    end = {AssignmentEnd::Why::yielded, error.what()};
  } catch (const WorkerUnavailable& error) {
    end = {AssignmentEnd::Why::no_worker, error.what()};
  } catch (const SizeUnavailable& error) {
    sink.failed({task.spec.name, std::nullopt, error.what(), true}, {});
  } catch (const std::exception& error) {
    sink.failed({task.spec.name, std::nullopt, error.what()}, {});
  }
  end.spent = runner.spent();
  return end;
}

}  // namespace gridtune
