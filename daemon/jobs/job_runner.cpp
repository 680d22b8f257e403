#include "daemon/jobs/job_runner.hpp"

#include <algorithm>
#include <optional>

#include "client/model/keys/hash.hpp"
#include "client/model/text.hpp"
#include "daemon/catalog/validation.hpp"
#include "daemon/exchange/peer_replay.hpp"
#include "daemon/jobs/compiled_family.hpp"
#include "daemon/jobs/gpu_lock.hpp"
#include "daemon/tuning/captures/advisor.hpp"
#include "daemon/tuning/launches/contract_check.hpp"
#include "daemon/tuning/launches/sweep.hpp"
#include "daemon/tuning/variants/family_sweep.hpp"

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
    if (verdict.finding == WinnerVerdict::Finding::wrong && !verdict.known &&
        std::ranges::count(check.mistakes, example, &Mistake::example) == 0) {
      check.mistakes.push_back({example});
    }
  }
}

class ShiftRunner {
 public:
  ShiftRunner(const Shift& shift, Worker* worker, Host& host,
              const std::function<void(JobEvent)>& emit)
      : shift_(shift),
        plan_(*shift.plan),
        worker_(worker),
        host_(host),
        cancellation_(shift.cancellation),
        emit_(emit),
        began_(host.steady_time()) {}

  ShiftEnd run() {
    ShiftEnd end;
    try {
      cancellation_.throw_if_requested();
      progress(0, task().spec.name);
      if (task().spec.kind == PluginKind::capture) {
        experiment();
      } else if (plan_.is_check()) {
        check();
      } else if (task().peer) {
        replay_peer();
      } else {
        task().recorded ? replay() : tune();
      }
    } catch (const Cancelled&) {
      end = {ShiftEnd::Why::cancelled};
    } catch (const GpuTaken& error) {
      end = {ShiftEnd::Why::yielded, error.what()};
    } catch (const WorkerUnavailable& error) {
      end = {ShiftEnd::Why::no_worker, error.what()};
    } catch (const SizeUnavailable& error) {
      emit_(event::Failed{{task().spec.name, std::nullopt, error.what(), true}});
    } catch (const std::exception& error) {
      emit_(event::Failed{{task().spec.name, std::nullopt, error.what()}});
    }
    end.spent = host_.steady_time() - began_;
    return end;
  }

 private:
  [[nodiscard]] const KernelTask& task() const { return shift_.task(); }

  void progress(double fraction, std::string message) const {
    emit_(event::Progressed{fraction, std::move(message)});
  }

  void begin_size(const Size& size, double fraction) const {
    cancellation_.throw_if_requested();
    progress(fraction, fmt::format("{} at {}", task().spec.name, to_text(size)));
  }

  [[nodiscard]] GpuLock lock_gpu(const Device& device) const {
    return {device.uuid, cancellation_,
            [&] { progress(0, "waiting for another sweep on " + device.model.name); }};
  }

  [[nodiscard]] std::unique_ptr<Bench> bench_on(Worker& worker,
                                                const Parameters& parameters = {}) const {
    return worker.bench(*task().plugin, task().spec.name, parameters, cancellation_);
  }

  /// Null unless the kernel has parameters.
  [[nodiscard]] std::unique_ptr<CompiledFamily> family_on(const Device& device) const {
    return task().spec.parameters.empty()
               ? nullptr
               : std::make_unique<CompiledFamily>(host_, *worker_, *task().plugin, device.model,
                                                  cancellation_);
  }

  std::vector<WinnerVerdict> recheck(const WinnerCheckPlan& plan, const Target& target,
                                     Bench& bench, Family* family) const {
    if (plan.winners.empty()) {
      return {};
    }
    std::vector<WinnerVerdict> verdicts = family != nullptr
                                              ? check_winners(plan, task().spec, *family)
                                              : check_winners(plan, {task().spec, target}, bench);
    emit_(event::Rechecked{target.device.model, verdicts});
    return verdicts;
  }

  /// In a worker of its own, which must claim the capture's addresses before CUDA starts.
  void experiment() const {
    const KernelSpec& spec = task().spec;
    const std::unique_ptr<Worker> fresh = host_.make_worker(plan_.gpus.front());
    CaptureBench bench{[&](const Parameters& input) { return bench_on(*fresh, input); },
                       spec.parameters, recorded_launch(spec)};
    event::Advised advised{{.kernel = spec.name, .present = bench.recorded()}};
    try {
      const Target target = bench.open();
      advised.device = target.device.model.name;
      const GpuLock lock = lock_gpu(target.device);
      advised.advice = advise(spec, bench, target, [&](double done) { progress(done, spec.name); });
    } catch (const BenchError& error) {
      advised.advice.obstacle = error.what();
    }
    emit_(std::move(advised));
  }

  void check() const {
    event::Checked checked{{task().spec.name}};
    try {
      const auto bench = bench_on(*worker_);
      const Target target = bench->open();
      check_target(target);
      checked.device = target.device.model.name;
      const GpuLock lock = lock_gpu(target.device);
      const auto started = std::bind_front(&ShiftRunner::begin_size, this);
      const auto family = family_on(target.device);
      CheckFindings findings =
          family
              ? check_family(task().spec, *family, task().sizes, started, shift_.failed)
              : check_contract({task().spec, target}, task().sizes, *bench, started, shift_.failed);
      checked.result = std::move(findings.result);
      checked.wrong = std::move(findings.wrong);
      checked.cleared = std::move(findings.cleared);
      WinnerCheckPlan stored{winners_on(target.device.model, shift_.incumbents), task().sizes,
                             std::move(findings.failures)};
      std::ranges::move(winners_on(target.device.model, shift_.unverified),
                        std::back_inserter(stored.winners));
      add_mistakes(recheck(stored, target, *bench, family.get()), checked.result);
    } catch (const WorkerUnavailable& error) {
      throw WorkerUnavailable("a check needs a GPU, and none can be used: {}", error.what());
    } catch (const SizeUnavailable& error) {
      checked.result.notes.emplace_back(error.what());
    } catch (const Error& error) {
      checked.result.mistakes.push_back({.example = error.what(), .launches = 0});
    }
    emit_(std::move(checked));
  }

  [[nodiscard]] SweepPlan plan_on(Bench& bench) const {
    SweepPlan sweep_plan{task().spec, bench.open(), task().sizes, plan_.options};
    sweep_plan.options.part = shift_.piece.part;
    sweep_plan.options.memory_limit = shift_.memory_limit;
    return sweep_plan;
  }

  void replay() {
    ReplayBench bench{*task().recorded, plan_.recording, plan_.options.seed};
    SweepPlan sweep_plan = plan_on(bench);
    sweep_plan.options.cache = task().recorded->cache;
    run_sweep(sweep_plan, bench, begin_sweep(sweep_plan));
  }

  void replay_peer() const {
    Result result = search_peer_results(*task().peer, plan_.options, [this](double fraction) {
      cancellation_.throw_if_requested();
      progress(fraction, task().spec.name);
    });
    result.device = std::string{replay_prefix} + plan_.recording;
    emit_(event::Searched{std::move(result), task().peer->device});
  }

  void tune() {
    const auto bench = bench_on(*worker_);
    SweepPlan sweep_plan = plan_on(*bench);
    check_target(sweep_plan.target);
    const Device& device = sweep_plan.target.device;
    sweep_plan.finished = shift_.finished;
    sweep_plan.failed = shift_.failed;
    sweep_plan.incumbents = winners_on(device.model, shift_.incumbents);
    const TimePoint asked = host_.steady_time();
    const GpuLock lock = lock_gpu(device);
    began_ += host_.steady_time() - asked;
    const auto family = family_on(device);
    const auto recheck_winners = [&](std::vector<Result> winners) {
      return recheck({.winners = std::move(winners), .options = sweep_plan.options},
                     sweep_plan.target, *bench, family.get());
    };
    for (WinnerVerdict& verdict : recheck_winners(winners_on(device.model, shift_.unverified))) {
      if (verdict.finding == WinnerVerdict::Finding::right) {
        sweep_plan.incumbents.push_back(std::move(verdict.winner));
      }
    }
    SweepEvents events = begin_sweep(sweep_plan);
    if (family && family->manifest().time_limit && !shift_.time) {
      events.out_of_time = [this, limit = *family->manifest().time_limit] {
        return host_.steady_time() - began_ >= limit;
      };
    }
    standing_ = sweep_plan.incumbents;
    family ? run_family_sweep(sweep_plan, *family, events) : run_sweep(sweep_plan, *bench, events);
    // Whatever made a size fail may have undone the evidence for the winners that still stand.
    if (size_failed_) {
      recheck_winners(std::move(standing_));
    }
  }

  void hand_over(const std::optional<Variant>& variant, const Device& device) const {
    if (!variant || task().recorded) {
      return;
    }
    std::string cubin =
        worker_->cubin(*task().plugin, variant->parameters, device.model, cancellation_);
    if (hash_text(hash_bytes(cubin)) != variant->module) {
      throw Error("its compiler changed during the sweep; tune it again");
    }
    emit_(event::Compiled{variant->module, std::move(cubin)});
  }

  /// `sweep_plan` outlives the events.
  [[nodiscard]] SweepEvents begin_sweep(const SweepPlan& sweep_plan) {
    const Device& device = sweep_plan.target.device;
    hand_over(sweep_plan.target.variant, device);
    emit_(event::SweepBegan{sweep_plan.target, sweep_plan.options.cache});
    if (!sweep_plan.target.timer_note.empty()) {
      emit_(event::Noted{sweep_plan.target.timer_note});
    }
    SweepEvents events;
    events.started = std::bind_front(&ShiftRunner::begin_size, this);
    events.tuned = [this, &device](const Result& result,
                                   const std::vector<Measurement>& measurements) {
      hand_over(result.variant, device);
      emit_(event::Tuned{with_regret(result), measurements});
      // A pin stays in the place of a new result.
      std::erase_if(standing_, [&result](const Result& winner) {
        return winner.size == result.size && !winner.pinned;
      });
    };
    events.failed = [this](const Failure& failure, const std::vector<Measurement>& measurements) {
      emit_(event::Failed{failure, measurements});
      size_failed_ = size_failed_ || !failure.deferred;
    };
    events.withdrawn = [this](const Size& size) {
      emit_(event::Withdrawn{task().spec.name, size});
      std::erase_if(standing_, [&size](const Result& winner) { return winner.size == size; });
    };
    events.counted = [this](const Result& result) { emit_(event::Counted{with_regret(result)}); };
    events.noted = [this](const std::string& note) {
      emit_(event::Noted{task().spec.name + ": " + note});
    };
    events.out_of_time = [this] {
      return shift_.time && host_.steady_time() - began_ >= *shift_.time;
    };
    return events;
  }

  [[nodiscard]] Result with_regret(Result result) const {
    if (task().recorded) {
      result.regret = held_out_regret(*task().recorded, result);
    }
    return result;
  }

  const Shift& shift_;
  const JobPlan& plan_;
  Worker* worker_;
  Host& host_;
  const Cancellation& cancellation_;
  const std::function<void(JobEvent)>& emit_;
  TimePoint began_;               // moved on by any wait for the lock
  std::vector<Result> standing_;  // earlier winners that the sweep has not replaced or withdrawn
  bool size_failed_ = false;
};

}  // namespace

ShiftEnd run_shift(const Shift& shift, Worker* worker, Host& host,
                   const std::function<void(JobEvent)>& emit) {
  return ShiftRunner{shift, worker, host, emit}.run();
}

}  // namespace gridtune
