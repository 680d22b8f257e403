// Finds what the daemon should tune without being told to.
#pragma once

#include <string>
#include <vector>

#include "client/protocol/daemon_messages.hpp"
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

}  // namespace gridtune
