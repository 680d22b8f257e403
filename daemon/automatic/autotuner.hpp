// Tuning on demand: keeps one job queued for each GPU while anything is worth tuning.
#pragma once

#include <chrono>
#include <map>
#include <string>
#include <vector>

#include "client/protocol/daemon_messages.hpp"
#include "daemon/automatic/demand_ledger.hpp"
#include "daemon/host/alarm.hpp"
#include "daemon/jobs/job_queue.hpp"
#include "db/store.hpp"

namespace gridtune {

struct TuningTask {
  TuneRequest request;
  /// Identifies the task over time: one build, on one device model, for one range of sizes.
  std::string key;
  std::string fallback_for;  ///< if set, the key of a task that must first fail to fit
  double gpu_time_ns = 0;    ///< that applications have spent on these sizes
};

/// Returns a task for each size that applications were lately served the default for, by falling
/// GPU time, and then tasks for the winners that are stale or disturbed. Pins are left alone.
std::vector<TuningTask> find_tuning_tasks(const Store& store, const std::vector<Demand>& demand,
                                          UnixTime now);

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
