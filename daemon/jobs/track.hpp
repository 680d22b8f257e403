// One GPU's worker, and the jobs that want it. People's jobs come first; automatic ones run only
// while the GPU is idle.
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

namespace gridtune {

class Track {
 public:
  /// It is up to this to call `advance`.
  using ShiftEnded = std::function<void(Job&, const ShiftEnd&)>;

  /// `gpu` is as for `Host::make_worker`, or `replay_prefix`.
  Track(Host& host, std::string gpu, ShiftEnded shift_ended);
  ~Track() { stopping_.request(); }
  Track(const Track&) = delete;
  Track& operator=(const Track&) = delete;

  void add(Job& job);
  void remove(Job& job) { std::erase(jobs_, &job); }
  /// Starts whatever is next, unless the lane is in use.
  void advance();
  [[nodiscard]] bool is_idle() const { return jobs_.empty() && running_ == nullptr && !looking_; }

 private:
  using Clock = std::chrono::steady_clock;

  [[nodiscard]] Job* next() const;
  void run(Job& job);
  void end_shift(Job& job, const ShiftEnd& end);
  void look();
  void judge(const GpuLoad& load);
  void pause(std::chrono::milliseconds time);
  void end_worker();
  /// On the lane.
  Worker& worker();

  Host& host_;
  std::string gpu_;
  ShiftEnded shift_ended_;
  std::vector<Job*> jobs_;
  Job* running_ = nullptr;
  bool looking_ = false;
  bool has_worker_ = false;
  bool has_context_ = false;
  /// Set while the GPU counts as idle: from NVML's word until automatic work ends or is disturbed.
  std::optional<GpuLoad> idle_;
  Clock::time_point next_look_;
  std::chrono::milliseconds back_off_{0};
  Alarm alarm_;
  Cancellation stopping_;
  std::unique_ptr<Worker> worker_;  // only the lane touches it
  Executor executor_;
};

}  // namespace gridtune
