#include "daemon/jobs/gpu_queue.hpp"

#include <algorithm>

#include "daemon/tuning/measure/watched_bench.hpp"

namespace gridtune {
namespace {

using namespace std::chrono_literals;
using std::chrono::milliseconds;

/// NVML's utilisation changes no faster than this.
constexpr milliseconds poll_interval = 250ms;
/// The pause after a yield doubles, since a program that works in bursts leaves idle gaps.
constexpr milliseconds first_back_off = 1s;
constexpr milliseconds longest_back_off = 1min;

bool yields(const Job& job) { return job.plan().options.yields; }

/// A job's priority: a call first, since its program stands still, then manual, then on demand,
/// then scheduled.
int urgency(const Job& job) {
  if (!yields(job)) {
    return std::holds_alternative<CallRequest>(job.plan().request) ? 3 : 2;
  }
  return job.plan().on_demand() ? 1 : 0;
}

/// Why the GPU is not idle, or "" if it is.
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

GpuQueue::GpuQueue(Host& host, std::string gpu, ItemEnded item_ended)
    : host_(host),
      gpu_(std::move(gpu)),
      item_ended_(std::move(item_ended)),
      alarm_(host, [this] { advance(); }) {}

void GpuQueue::add(Job& job) {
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

Job* GpuQueue::next() const {
  Job* first = nullptr;
  for (Job* job : jobs_) {
    if (job->has_work_for(gpu_) && (first == nullptr || urgency(*job) > urgency(*first))) {
      first = job;
    }
  }
  return first;
}

void GpuQueue::advance() {
  if (running_ != nullptr || polling_) {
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
  if (const auto kept = std::chrono::ceil<milliseconds>(keep_worker_until_ - host_.steady_time());
      kept > 0ms) {
    alarm_.expire_within(kept);
    return;
  }
  // To wait, a worker needs no context, and so none of the GPU's memory.
  if (job == nullptr || has_context_) {
    end_worker();
  }
  if (job != nullptr) {
    const auto wait = std::chrono::ceil<milliseconds>(next_poll_ - host_.steady_time());
    wait > 0ms ? alarm_.expire_within(wait) : poll_load();
  }
}

void GpuQueue::keep_worker(milliseconds time) {
  keep_worker_until_ = host_.steady_time() + time;
  if (time > 0ms && !std::exchange(has_context_, true)) {
    has_worker_ = true;
    executor_.post([this] {
      try {
        worker().probe(stopping_);
      } catch (const std::exception& error) {
        host_.log(LogLevel::debug, error.what());  // The job that follows will report it.
      }
    });
  }
  advance();
}

void GpuQueue::run(Job& job) {
  const bool knows_memory = idle_ && idle_->free_bytes != 0;
  JobSink& sink = job.assign(gpu_, knows_memory ? std::optional{idle_->free_bytes} : std::nullopt);
  running_ = &job;
  has_worker_ = has_context_ = true;
  executor_.post([this, &job, &sink] {
    const AssignmentEnd end =
        run_assignment(sink, gpu_ == replay_prefix ? nullptr : &worker(), host_);
    host_.post([this, &job, end] { end_item(job, end); });
  });
}

void GpuQueue::end_item(Job& job, const AssignmentEnd& end) {
  running_ = nullptr;
  if (end.why == AssignmentEnd::Why::finished) {
    back_off_ = 0ms;
  } else {
    idle_.reset();
  }
  if (end.why == AssignmentEnd::Why::yielded) {
    back_off_ = std::clamp(2 * back_off_, first_back_off, longest_back_off);
    pause(back_off_);
  }
  job.end_assignment(gpu_, end);
  item_ended_(job, end);
}

void GpuQueue::poll_load() {
  polling_ = has_worker_ = true;
  executor_.post([this] {
    GpuLoad load;
    try {
      load = worker().load(stopping_);
    } catch (const std::exception& error) {
      load.problem = error.what();
    }
    host_.post([this, load] { receive_load(load); });
  });
}

void GpuQueue::receive_load(const GpuLoad& load) {
  polling_ = false;
  const std::string reason = why_not_idle(load);
  for (Job* job : jobs_) {
    if (yields(*job)) {
      job->wait_because(reason);
    }
  }
  if (reason.empty()) {
    idle_ = load;
  } else if (load.utilisation) {
    pause(poll_interval);
  } else {
    pause(longest_back_off);
    end_worker();
  }
  advance();
}

void GpuQueue::pause(milliseconds time) { next_poll_ = host_.steady_time() + time; }

void GpuQueue::end_worker() {
  has_context_ = false;
  if (std::exchange(has_worker_, false)) {
    executor_.post([this] { worker_.reset(); });
  }
}

Worker& GpuQueue::worker() {
  if (!worker_) {
    worker_ = host_.make_worker(gpu_);
  }
  return *worker_;
}

}  // namespace gridtune
