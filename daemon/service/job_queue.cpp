#include "job_queue.hpp"

#include "recording_file.hpp"

namespace gridtune {
namespace {

/// A job that was running each time the daemon died may be what kills it.
constexpr std::int64_t max_resumes = 3;

/// More than any machine has GPUs or MIG slices. Past it, idle lanes are ended.
constexpr std::size_t kept_lanes = 64;

}  // namespace

JobQueue::JobQueue(Host& host, Store& store, Publisher& publisher, PluginRegistry& plugins)
    : host_(host), store_(store), publisher_(publisher), plugins_(plugins) {}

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
  JobInfo info{
      .title = job_title(plan.request), .schedule = schedule, .created = host_.unix_time()};
  info.id = store_.add_job(info, plan.request);
  return enqueue(info, std::move(plan), std::move(watcher));
}

void JobQueue::resume() {
  for (UnfinishedJob& job : store_.unfinished_jobs()) {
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
    return plan_replay(*replay, std::make_shared<Recording>(read_recording(replay->path)));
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
  if (Track& track = track_for(job.plan()); track.jobs.front() != &job) {
    finish(track, job, "");
  }
  return info;
}

void JobQueue::close() {
  closed_ = true;
  for (const JobInfo& job : active()) {
    cancel(job.id);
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

JobQueue::Track& JobQueue::track_for(const JobPlan& plan) {
  if (tracks_.size() > kept_lanes) {
    std::erase_if(tracks_, [](const auto& track) { return track.second.jobs.empty(); });
  }
  return tracks_[plan.recording.empty() ? plan.gpu : std::string{replay_prefix}];
}

// NOLINTNEXTLINE(performance-unnecessary-value-param): both are moved into the job
JobInfo JobQueue::enqueue(const JobInfo& info, JobPlan plan, JobWatcher watcher) {
  Track& track = track_for(plan);
  const auto entry = jobs_.try_emplace(info.id, host_, store_, publisher_, info, std::move(plan),
                                       std::move(watcher));
  Job& job = entry.first->second;
  track.jobs.push_back(&job);
  if (track.jobs.size() == 1) {
    start_first(track);
  } else {
    job.tell(fmt::format("queued behind job {}", track.jobs[track.jobs.size() - 2]->info().id));
  }
  return job.info();
}

void JobQueue::start_first(Track& track) {
  Job& job = *track.jobs.front();
  job.start();
  track.lane.post([this, &track, &job] { run_on_lane(track, job); });
}

void JobQueue::run_on_lane(Track& track, Job& job) {
  std::string error;
  try {
    if (!track.worker && job.plan().recording.empty()) {
      track.worker = host_.make_worker(job.plan().gpu);
    }
    run_job(job.plan(), track.worker.get(), host_, job.cancellation(), [&](JobEvent event) {
      host_.post([&job, event = std::move(event)] { job.record(event); });
    });
  } catch (const std::exception& thrown) {
    error = thrown.what();
  }
  host_.post([this, &track, &job, error] { finish(track, job, error); });
}

void JobQueue::finish(Track& track, Job& job, const std::string& error) {
  const bool was_running = track.jobs.front() == &job;
  std::erase(track.jobs, &job);
  // Out of the queue first, so that the watcher sees the daemon as it is after the job.
  const auto node = jobs_.extract(job.info().id);
  if (track.jobs.empty()) {
    track.lane.post([&track] { track.worker.reset(); });
  } else if (was_running) {
    start_first(track);
  }
  unstored_[node.key()] = node.mapped().finish(error);
  store_endings();
  node.mapped().report();
  plugins_.delete_unused_copies();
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
