// Tuning on demand: keeps one job queued for each GPU while anything is wanted.
#pragma once

#include <chrono>
#include <map>
#include <string>
#include <vector>

#include "daemon/automatic/demand_ledger.hpp"
#include "daemon/automatic/wants.hpp"
#include "daemon/host/alarm.hpp"
#include "daemon/jobs/job_queue.hpp"

namespace gridtune {

class Autotuner {
 public:
  Autotuner(Host& host, Store& store, PluginRegistry& plugins, JobQueue& jobs,
            GpuInventory& inventory, DemandLedger& demand);

  /// `on_by_default` holds until someone calls `turn`.
  void configure(bool on_by_default, std::uint64_t memory_limit);
  [[nodiscard]] bool is_on() const;
  /// It is remembered across restarts. Turning it off cancels its jobs.
  void turn(bool on);

  /// Something that it goes by has changed.
  void wake_within(std::chrono::milliseconds time) { alarm_.ring_within(time); }
  void stop();

 private:
  using TimePoint = std::chrono::steady_clock::time_point;

  struct Attempts {
    int count = 0;
    TimePoint not_before;
    bool did_not_fit = false;
  };

  /// Asks for the GPUs, if need be, and then fills the queue.
  void consider();
  void fill(const std::vector<Device>& gpus);
  void submit(Want want);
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
  std::map<std::string, DeviceModel> in_hand_;  // by a want's key, as the next is
  std::map<std::string, Attempts> attempts_;
  std::string complaint_;  // the last that was logged
  Alarm alarm_;
};

}  // namespace gridtune
