#include "daemon/jobs/job_queue.hpp"

#include <algorithm>

namespace gridtune {
namespace {

/// A job that was running each time the daemon died may be what kills it.
constexpr std::int64_t max_resumes = 3;

/// More than any machine has GPUs or MIG slices. Past it, idle GPU queues are ended.
constexpr std::size_t kept_gpu_queues = 64;

std::vector<JobGpu> usable_gpus(const JobPlan& plan, const std::vector<Device>& gpus) {
  std::vector<JobGpu> chosen;
  if (std::ranges::count(plan.gpus, all_gpus) == 0) {
    for (const std::string& uuid : plan.gpus) {
      const auto known = std::ranges::find(gpus, uuid, &Device::uuid);
      chosen.push_back({uuid, known != gpus.end() ? std::optional{known->model} : std::nullopt});
    }
    return chosen;
  }
  for (const Device& gpu : gpus) {
    if (plan.on_demand().value_or(gpu.model) == gpu.model) {
      chosen.push_back({gpu.uuid, gpu.model});
    }
  }
  if (chosen.empty()) {
    throw Error("this machine has no GPU for it");
  }
  return chosen;
}

}  // namespace

JobQueue::JobQueue(Host& host, Store& store, Publisher& publisher, PluginRegistry& plugins,
                   GpuInventory& inventory)
    : host_(host), store_(store), publisher_(publisher), plugins_(plugins), inventory_(inventory) {}

JobQueue::~JobQueue() {
  for (auto& [id, job] : jobs_) {
    job.interrupt();
  }
}

JobInfo JobQueue::submit(JobPlan plan, JobWatcher watcher, std::optional<RowId> schedule) {
  if (closed_) {
    throw Error("the daemon is stopping; try again");
  }
  if (jobs_.size() >= max_jobs) {
    throw Error("the queue is full, with {} jobs; wait, or cancel some", jobs_.size());
  }
  // An automatic job may come from within a GPU queue's own call.
  if (gpu_queues_.size() > kept_gpu_queues && !plan.options.yields) {
    std::erase_if(gpu_queues_, [](const auto& queue) { return queue.second.is_idle(); });
  }
  JobInfo info{
      .title = job_title(plan.request), .schedule = schedule, .created = host_.unix_time()};
  info.id = store_.add_job(info, plan.request);
  return enqueue(info, std::move(plan), std::move(watcher));
}

void JobQueue::resume() {
  for (UnfinishedJob& job : store_.unfinished_jobs()) {
    if (const auto* sweep = std::get_if<TuneRequest>(&job.request);
        sweep != nullptr && sweep->on_demand) {
      job.info.state = JobState::cancelled;  // The autotuner queues it again if it is still wanted.
      store_.update_job(job.info);
      continue;
    }
    try {
      JobPlan plan = plan_again(job);
      job.info.state = JobState::queued;
      enqueue(job.info, std::move(plan), {});
      host_.log(LogLevel::info, fmt::format("job {} resumes", job.info.id));
    } catch (const std::exception& error) {
      job.info.state = JobState::failed;
      job.info.error = fmt::format("it could not resume: {}", error.what());
      host_.log(LogLevel::warning, fmt::format("job {}: {}", job.info.id, job.info.error));
      store_.update_job(job.info);
    }
  }
}

JobPlan JobQueue::plan_again(const UnfinishedJob& job) {
  if (std::holds_alternative<CheckRequest>(job.request)) {
    throw Error("a check reports only to the command that waits for it; run it again");
  }
  if (std::holds_alternative<AdviseRequest>(job.request)) {
    throw Error("advice goes only to the command that waits for it; run it again");
  }
  if (std::holds_alternative<CallRequest>(job.request)) {
    throw Error("its program no longer holds the arrays");
  }
  if (job.info.state == JobState::running) {
    if (job.resumes >= max_resumes) {
      throw Error("the daemon died {} times while it ran", job.resumes + 1);
    }
    store_.count_resume(job.info.id);
  }
  if (const auto* replay = std::get_if<ReplayRequest>(&job.request)) {
    if (!replay->reopenable) {
      throw Error("another user gave the daemon its recording; replay it again");
    }
    return plan_replay(*replay, OpenFile{replay->path});
  }
  return plan_tune(std::get<TuneRequest>(job.request), store_, plugins_);
}

JobInfo JobQueue::cancel(RowId id) {
  const auto found = jobs_.find(id);
  if (found == jobs_.end()) {
    throw store_.job(id) ? Error("job {} has already ended", id)
                         : Error("there is no job {}; `gridtune jobs` lists them", id);
  }
  Job& job = found->second;
  job.cancel();
  JobInfo info = job.info();
  review(job);
  return info;
}

void JobQueue::cancel_on_demand() {
  for (const JobInfo& job : active()) {
    if (is_active(job.id) && jobs_.at(job.id).plan().on_demand()) {
      cancel(job.id);
    }
  }
}

void JobQueue::close() {
  closed_ = true;
  for (const JobInfo& info : active()) {
    Job& job = jobs_.at(info.id);
    info.schedule ? job.postpone() : job.cancel();
    review(job);
  }
}

std::vector<JobInfo> JobQueue::active() const {
  std::vector<JobInfo> jobs;
  jobs.reserve(jobs_.size());
  for (const auto& [id, job] : jobs_) {
    jobs.push_back(job.info());
  }
  return jobs;
}

std::vector<JobInfo> JobQueue::all() const {
  std::vector<JobInfo> jobs = store_.jobs();
  for (JobInfo& stored : jobs) {
    if (const auto found = jobs_.find(stored.id); found != jobs_.end()) {
      stored = found->second.info();
    } else if (const auto ended = unstored_.find(stored.id); ended != unstored_.end()) {
      stored = ended->second;
    }
  }
  return jobs;
}

// NOLINTNEXTLINE(performance-unnecessary-value-param): both are moved into the job
JobInfo JobQueue::enqueue(const JobInfo& info, JobPlan plan, JobWatcher watcher) {
  const auto entry = jobs_.try_emplace(info.id, host_, store_, publisher_, info, std::move(plan),
                                       std::move(watcher));
  choose_gpus(entry.first->second);
  return is_active(info.id) ? jobs_.at(info.id).info() : info;
}

void JobQueue::choose_gpus(Job& job) {
  const JobPlan& plan = job.plan();
  if (plan.is_replay()) {
    distribute(job, {{std::string{replay_prefix}}});
  } else if (plan.gpus.size() <= 1 && std::ranges::count(plan.gpus, all_gpus) == 0) {
    // Asking the inventory would add a start of CUDA to the most common job.
    const bool named = !plan.gpus.empty() && !plan.gpus.front().empty();
    distribute(job, {{named ? plan.gpus.front() : inventory_.first_if_known()}});
  } else {
    inventory_.ask([this, id = job.id()](const Answer<std::vector<Device>>& gpus) {
      if (const auto found = jobs_.find(id); found != jobs_.end()) {
        std::vector<JobGpu> chosen;
        try {
          chosen = usable_gpus(found->second.plan(), gpus.get());
        } catch (const std::exception& error) {
          found->second.fail(error.what());
        }
        distribute(found->second, chosen);
      }
    });
  }
}

void JobQueue::distribute(Job& job, const std::vector<JobGpu>& chosen) {
  job.split_among(chosen);
  for (const JobGpu& each : chosen) {
    queue_of(each.name).add(job);
  }
  review(job);
}

GpuQueue& JobQueue::queue_of(const std::string& gpu) {
  const auto item_ended = [this](Job& its_job, const AssignmentEnd& end) {
    tally_.yields += end.why == AssignmentEnd::Why::yielded ? 1 : 0;
    review(its_job);
  };
  return gpu_queues_.try_emplace(gpu, host_, gpu, item_ended).first->second;
}

void JobQueue::review(Job& job) {
  if (job.is_over()) {
    for (auto& [gpu, queue] : gpu_queues_) {
      queue.remove(job);
    }
    // Out of the queue first, so that the watcher sees the daemon as it is after the job.
    const auto node = jobs_.extract(job.id());
    const JobInfo ended = unstored_[node.key()] = node.mapped().finish();
    ++tally_.ended[ended.state];
    tally_.seconds += ended.seconds;
    store_endings();
    node.mapped().report();
    plugins_.delete_unused_copies();
  }
  for (auto& [gpu, queue] : gpu_queues_) {
    queue.advance();
  }
}

void JobQueue::store_endings() {
  try {
    while (!unstored_.empty()) {
      store_.update_job(unstored_.begin()->second);
      unstored_.erase(unstored_.begin());
    }
  } catch (const std::exception& error) {
    host_.log(LogLevel::error, error.what());
  }
}

}  // namespace gridtune
