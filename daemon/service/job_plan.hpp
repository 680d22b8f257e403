// A request, checked and resolved into the kernels and sizes that a job will sweep or check.
#pragma once

#include <chrono>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "plugin_registry.hpp"
#include "recording.hpp"
#include "store.hpp"

namespace gridtune {

/// One version of one kernel: either `plugin` or `recorded` is set.
struct KernelTask {
  KernelSpec spec;
  std::vector<Size> sizes;  ///< empty: those that the kernel declares
  RowId version = 0;
  PinnedCopy plugin;
  std::shared_ptr<const RecordedKernel> recorded;
  /// These two are read when the job starts, since the jobs ahead of it change them.
  std::vector<Served> incumbents;
  std::vector<Size> finished;
};

struct JobPlan {
  JobRequest request;
  std::vector<KernelTask> kernels;
  std::vector<std::string> notes;
  SweepOptions options;
  std::optional<std::chrono::milliseconds> budget;
  std::string gpu;
  std::string recording;  ///< for a replay, the NAME of its device "replay:NAME"

  [[nodiscard]] bool is_check() const { return std::holds_alternative<CheckRequest>(request); }
};

/// These throw if the request cannot be met.
JobPlan plan_tune(const TuneRequest& request, const Store& store, PluginRegistry& plugins);
JobPlan plan_check(const CheckRequest& request, const std::vector<LoosePlugin>& loose,
                   const Store& store, PluginRegistry& plugins);
JobPlan plan_replay(const ReplayRequest& request,
                    const std::shared_ptr<const Recording>& recording);

/// "tune dot, gelu".
std::string job_title(const JobRequest& request);

}  // namespace gridtune
