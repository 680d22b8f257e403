#include "daemon/jobs/track.hpp"

#include <algorithm>

#include "daemon/tuning/measure/watched_bench.hpp"

namespace gridtune {
namespace {

using namespace std::chrono_literals;
using std::chrono::milliseconds;

/// NVML's utilisation changes no faster than this.
constexpr milliseconds look_interval = 250ms;
/// A program that works in bursts makes the GPU seem idle between them.
constexpr milliseconds first_back_off = 1s;
constexpr milliseconds longest_back_off = 1min;

bool yields(const Job& job) { return job.plan().options.yields; }

/// Applications are waiting for what is tuned on demand, and nobody for a schedule.
int urgency(const Job& job) {
  if (!yields(job)) {
    return 2;
  }
  return job.plan().on_demand() ? 1 : 0;
}

/// Empty if it is idle.
std::string why_not_idle(const GpuLoad& load) {
  if (!load.utilisation) {
    return "the GPU is not known to be idle: " + load.problem;
  }
  if (*load.utilisation > 0 || load.throttled) {
    return std::string{
        describe(*load.utilisation > 0 ? Disturbance::other_program : Disturbance::throttled)};
  }
  return "";
}

}  // namespace

Track::Track(Host& host, std::string gpu, ShiftEnded shift_ended)
    : host_(host),
      gpu_(std::move(gpu)),
      shift_ended_(std::move(shift_ended)),
      alarm_(host, [this] { advance(); }) {}

void Track::add(Job& job) {
  if (!yields(job)) {
    const auto ahead = std::find_if(jobs_.rbegin(), jobs_.rend(),
                                    [](const Job* other) { return !yields(*other); });
    if (ahead != jobs_.rend()) {
      job.tell(fmt::format("queued behind job {}", (*ahead)->info().id));
    }
    if (running_ != nullptr && yields(*running_)) {
      running_->interrupt(gpu_);
    }
  }
  jobs_.push_back(&job);
}

Job* Track::next() const {
  Job* first = nullptr;
  for (Job* job : jobs_) {
    if (job->has_work_for(gpu_) && (first == nullptr || urgency(*job) > urgency(*first))) {
      first = job;
    }
  }
  return first;
}

void Track::advance() {
  if (running_ != nullptr || looking_) {
    return;
  }
  Job* job = next();
  if (job == nullptr || !yields(*job)) {
    idle_.reset();
  }
  if (job != nullptr && (!yields(*job) || idle_)) {
    run(*job);
    return;
  }
  // To wait, a worker needs no context, and so none of the GPU's memory.
  if (job == nullptr || has_context_) {
    end_worker();
  }
  if (job != nullptr) {
    const auto wait = std::chrono::ceil<milliseconds>(next_look_ - host_.steady_time());
    wait > 0ms ? alarm_.ring_within(wait) : look();
  }
}

void Track::run(Job& job) {
  const bool knows_memory = idle_ && idle_->free_bytes != 0;
  const Shift& shift =
      job.begin_shift(gpu_, knows_memory ? std::optional{idle_->free_bytes} : std::nullopt);
  running_ = &job;
  has_worker_ = has_context_ = true;
  executor_.post([this, &job, &shift] {
    const ShiftEnd end =
        run_shift(shift, gpu_ == replay_prefix ? nullptr : &worker(), host_, [&](JobEvent event) {
          host_.post([this, &job, event = std::move(event)] { job.record(gpu_, event); });
        });
    host_.post([this, &job, end] { end_shift(job, end); });
  });
}

void Track::end_shift(Job& job, const ShiftEnd& end) {
  running_ = nullptr;
  if (end.why == ShiftEnd::Why::finished) {
    back_off_ = 0ms;
  } else {
    idle_.reset();
  }
  if (end.why == ShiftEnd::Why::yielded) {
    back_off_ = std::clamp(2 * back_off_, first_back_off, longest_back_off);
    pause(back_off_);
  }
  job.end_shift(gpu_, end);
  shift_ended_(job, end);
}

void Track::look() {
  looking_ = has_worker_ = true;
  executor_.post([this] {
    GpuLoad load;
    try {
      load = worker().load(stopping_);
    } catch (const std::exception& error) {
      load.problem = error.what();
    }
    host_.post([this, load] { judge(load); });
  });
}

void Track::judge(const GpuLoad& load) {
  looking_ = false;
  const std::string reason = why_not_idle(load);
  for (Job* job : jobs_) {
    if (yields(*job)) {
      job->wait_because(reason);
    }
  }
  if (reason.empty()) {
    idle_ = load;
  } else if (load.utilisation) {
    pause(look_interval);
  } else {
    pause(longest_back_off);
    end_worker();
  }
  advance();
}

void Track::pause(milliseconds time) { next_look_ = host_.steady_time() + time; }

void Track::end_worker() {
  has_context_ = false;
  if (std::exchange(has_worker_, false)) {
    executor_.post([this] { worker_.reset(); });
  }
}

Worker& Track::worker() {
  if (!worker_) {
    worker_ = host_.make_worker(gpu_);
  }
  return *worker_;
}

}  // namespace gridtune
