// The jobs that wait for one GPU, and the thread and worker that run them one item at a time.
// People's jobs come first; automatic ones run only while the GPU is idle.
#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "daemon/host/alarm.hpp"
#include "daemon/host/executor.hpp"
#include "daemon/jobs/job.hpp"
#include "daemon/jobs/job_sink.hpp"

namespace gridtune {

class GpuQueue {
 public:
  /// Called when the GPU has stopped work on an item. It must call `advance`.
  using ItemEnded = std::function<void(Job&, const AssignmentEnd&)>;

  /// `gpu` is as for `Host::make_worker`, or `replay_prefix`.
  GpuQueue(Host& host, std::string gpu, ItemEnded item_ended);
  ~GpuQueue() { stopping_.request(); }

  void add(Job& job);
  void remove(Job& job) { std::erase(jobs_, &job); }
  /// Starts the next item, unless the GPU's thread is busy.
  void advance();
  /// Starts a worker and its context now, and keeps them for this long even with no work, in place
  /// of any time that was given before. A program's next call then need not wait for CUDA to start.
  void keep_worker(std::chrono::milliseconds time);
  [[nodiscard]] bool is_idle() const { return jobs_.empty() && running_ == nullptr && !polling_; }

 private:
  using Clock = std::chrono::steady_clock;

  [[nodiscard]] Job* next() const;
  void run(Job& job);
  void end_item(Job& job, const AssignmentEnd& end);
  void poll_load();
  void receive_load(const GpuLoad& load);
  void pause(std::chrono::milliseconds time);
  void end_worker();
  /// Only on the GPU's thread.
  Worker& worker();

  Host& host_;
  std::string gpu_;
  ItemEnded item_ended_;
  std::vector<Job*> jobs_;
  Job* running_ = nullptr;
  bool polling_ = false;
  bool has_worker_ = false;
  bool has_context_ = false;
  /// Set from when NVML reports the GPU idle until automatic work ends or is disturbed.
  std::optional<GpuLoad> idle_;
  Clock::time_point next_poll_;
  Clock::time_point keep_worker_until_;
  std::chrono::milliseconds back_off_{0};
  Alarm alarm_;
  Cancellation stopping_;
  std::unique_ptr<Worker> worker_;
  Executor executor_;  // the GPU's thread
};

/// Runs the sink's assignment on its GPU's thread, with the runner for that kind of work.
/// `worker` is null for a replay.
AssignmentEnd run_assignment(JobSink& sink, Worker* worker, Host& host);

}  // namespace gridtune
