// Tuning on demand: keeps one job queued for each GPU while anything is worth tuning.
#pragma once

#include <chrono>
#include <map>
#include <string>
#include <vector>

#include "daemon/automatic/demand_ledger.hpp"
#include "daemon/automatic/tuning_tasks.hpp"
#include "daemon/host/alarm.hpp"
#include "daemon/jobs/job_queue.hpp"

namespace gridtune {

class Autotuner {
 public:
  Autotuner(Host& host, Store& store, PluginRegistry& plugins, JobQueue& jobs,
            GpuInventory& inventory, DemandLedger& demand);

  /// `on_by_default` holds until someone calls `set_on`.
  void configure(bool on_by_default, std::uint64_t memory_limit);
  [[nodiscard]] bool is_on() const;
  /// The switch is stored, so it outlasts a restart. Turning it off cancels the jobs on demand.
  void set_on(bool on);

  /// Call this when demand, winners or plugins have changed.
  void wake_within(std::chrono::milliseconds time) { alarm_.expire_within(time); }
  void stop();

 private:
  using TimePoint = std::chrono::steady_clock::time_point;

  struct Attempts {
    int count = 0;
    TimePoint not_before;
    bool did_not_fit = false;
  };

  /// Lists the GPUs, if need be, and then fills the queue.
  void refresh();
  void fill_queue(const std::vector<Device>& gpus);
  void submit(TuningTask task);
  void end(const std::string& key, bool succeeded);

  Host& host_;
  Store& store_;
  PluginRegistry& plugins_;
  JobQueue& jobs_;
  GpuInventory& inventory_;
  DemandLedger& demand_;
  bool on_by_default_ = false;
  bool stopped_ = false;
  std::uint64_t memory_limit_ = 0;
  std::map<std::string, DeviceModel> active_;  // by a task's key, like `attempts_`
  std::map<std::string, Attempts> attempts_;
  std::string last_error_;  // so that a lasting error is logged once
  Alarm alarm_;
};

}  // namespace gridtune
