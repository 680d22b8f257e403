#include "job_runner.hpp"

#include <algorithm>
#include <optional>

#include "checks.hpp"
#include "contract_check.hpp"
#include "gpu_lock.hpp"
#include "sweep.hpp"
#include "text.hpp"

namespace gridtune {
namespace {

using TimePoint = std::chrono::steady_clock::time_point;

class JobRunner {
 public:
  JobRunner(const JobPlan& plan, Worker* worker, const Host& host, const Cancellation& cancellation,
            const std::function<void(JobEvent)>& emit)
      : plan_(plan), worker_(worker), host_(host), cancellation_(cancellation), emit_(emit) {
    if (plan_.budget) {
      deadline_ = host_.steady_time() + *plan_.budget;
    }
  }

  void run() {
    for (index_ = 0; index_ < plan_.kernels.size(); ++index_) {
      cancellation_.throw_if_requested();
      progress(0, task().spec.name);
      plan_.is_check() ? check() : sweep_or_fail();
    }
  }

 private:
  [[nodiscard]] const KernelTask& task() const { return plan_.kernels[index_]; }

  void progress(double of_kernel, std::string message) const {
    const double done = static_cast<double>(index_) + std::clamp(of_kernel, 0.0, 1.0);
    emit_(event::Progressed{done / static_cast<double>(plan_.kernels.size()), std::move(message)});
  }

  void begin_size(const Size& size, double fraction) const {
    cancellation_.throw_if_requested();
    progress(fraction, fmt::format("{} at {}", task().spec.name, to_text(size)));
  }

  [[nodiscard]] GpuLock lock_gpu(const Device& device) const {
    return {device.uuid, cancellation_,
            [&] { progress(0, "waiting for another sweep on " + device.model.name); }};
  }

  void check() const {
    event::Checked checked{{task().spec.name}};
    try {
      const auto bench = worker_->bench(*task().plugin, task().spec.name, cancellation_);
      const Target target = bench->open();
      check_target(target);
      checked.device = target.device.model.name;
      const GpuLock lock = lock_gpu(target.device);
      checked.result = check_contract({task().spec, target}, task().sizes, *bench,
                                      std::bind_front(&JobRunner::begin_size, this));
    } catch (const WorkerUnavailable& error) {
      throw WorkerUnavailable("a check needs a GPU, and none can be used: {}", error.what());
    } catch (const SizeUnavailable& error) {
      checked.result.notes.emplace_back(error.what());
    } catch (const Error& error) {
      checked.result.mistakes.push_back({.example = error.what(), .launches = 0});
    }
    emit_(std::move(checked));
  }

  void sweep_or_fail() {
    try {
      task().recorded ? replay() : tune();
    } catch (const Cancelled&) {
      throw;
    } catch (const WorkerUnavailable&) {
      throw;
    } catch (const SizeUnavailable& error) {
      emit_(event::Failed{{task().spec.name, std::nullopt, error.what(), true}});
    } catch (const std::exception& error) {
      emit_(event::Failed{{task().spec.name, std::nullopt, error.what()}});
    }
    emit_(event::SweepEnded{});
  }

  void replay() const {
    ReplayBench bench{*task().recorded, plan_.recording, plan_.options.seed};
    SweepPlan sweep_plan{task().spec, bench.open(), task().sizes, plan_.options};
    sweep_plan.options.cache = task().recorded->cache;
    sweep(sweep_plan, bench);
  }

  void tune() {
    const auto bench = worker_->bench(*task().plugin, task().spec.name, cancellation_);
    SweepPlan sweep_plan{task().spec, bench->open(), task().sizes, plan_.options};
    check_target(sweep_plan.target);
    const Device& device = sweep_plan.target.device;
    sweep_plan.finished = task().finished;
    for (const Served& served : task().incumbents) {
      if (served.target.device.model == device.model) {
        sweep_plan.incumbents = served.winners;
      }
    }
    const TimePoint asked = host_.steady_time();
    const GpuLock lock = lock_gpu(device);
    if (deadline_) {
      *deadline_ += host_.steady_time() - asked;  // Waiting spends none of the budget.
    }
    sweep(sweep_plan, *bench);
  }

  /// The kernel in hand gets an equal share of the time that is left.
  [[nodiscard]] TimePoint kernel_deadline() const {
    const TimePoint now = host_.steady_time();
    const auto kernels_left = static_cast<std::int64_t>(plan_.kernels.size() - index_);
    return deadline_ ? now + (*deadline_ - now) / kernels_left : TimePoint::max();
  }

  void sweep(const SweepPlan& sweep_plan, Bench& bench) const {
    emit_(event::SweepBegan{index_, sweep_plan.target, sweep_plan.options.cache});
    if (!sweep_plan.target.timer_note.empty()) {
      emit_(event::Noted{sweep_plan.target.timer_note});
    }
    SweepEvents events;
    events.started = std::bind_front(&JobRunner::begin_size, this);
    events.tuned = [this](const Result& result, const std::vector<Measurement>& measurements) {
      emit_(event::Tuned{with_regret(result), measurements});
    };
    events.failed = [this](const Failure& failure, const std::vector<Measurement>& measurements) {
      emit_(event::Failed{failure, measurements});
    };
    events.withdrawn = [this](const Size& size) {
      emit_(event::Withdrawn{task().spec.name, size});
    };
    events.counted = [this](const Result& result) { emit_(event::Counted{with_regret(result)}); };
    events.noted = [this](const std::string& note) {
      emit_(event::Noted{task().spec.name + ": " + note});
    };
    events.out_of_time = [this, end = kernel_deadline()] { return host_.steady_time() >= end; };
    run_sweep(sweep_plan, bench, events);
  }

  [[nodiscard]] Result with_regret(Result result) const {
    if (task().recorded) {
      result.regret = held_out_regret(*task().recorded, result);
    }
    return result;
  }

  const JobPlan& plan_;
  Worker* worker_;
  const Host& host_;
  const Cancellation& cancellation_;
  const std::function<void(JobEvent)>& emit_;
  std::optional<TimePoint> deadline_;
  std::size_t index_ = 0;
};

}  // namespace

void run_job(const JobPlan& plan, Worker* worker, const Host& host,
             const Cancellation& cancellation, const std::function<void(JobEvent)>& emit) {
  JobRunner{plan, worker, host, cancellation, emit}.run();
}

}  // namespace gridtune
