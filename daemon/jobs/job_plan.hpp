// A request, checked and resolved into the kernels and sizes that a job will sweep or check.
#pragma once

#include <chrono>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "daemon/catalog/plugin_registry.hpp"
#include "daemon/exchange/peer_file.hpp"
#include "daemon/tuning/measure/recording.hpp"
#include "db/store.hpp"

namespace gridtune {

/// One version of one kernel: one of `plugin`, `recorded` and `peer` is set.
struct KernelTask {
  KernelSpec spec;
  std::vector<Size> sizes;  ///< empty: those that the kernel declares
  RowId version = 0;
  PinnedCopy plugin;
  std::shared_ptr<const RecordedKernel> recorded;
  std::shared_ptr<const PeerResults> peer;
  /// Whether its code and criteria are the registered kernel's. A file that is only checked may
  /// differ, and then ends no winner for good.
  bool registered = false;
};

/// How many parts its sizes are worth splitting into.
std::uint32_t most_parts(const KernelTask& task);

struct JobPlan {
  JobRequest request;
  std::vector<KernelTask> kernels;
  std::vector<std::string> notes;
  SweepOptions options;
  std::optional<std::chrono::milliseconds> budget;
  std::vector<std::string> gpus;  ///< as in `TuneRequest`
  std::string recording;          ///< for a replay, the NAME of its device "replay:NAME"

  [[nodiscard]] bool is_check() const { return std::holds_alternative<CheckRequest>(request); }
  /// The model that the daemon queued it for, if it did.
  [[nodiscard]] std::optional<DeviceModel> on_demand() const {
    const auto* sweep = std::get_if<TuneRequest>(&request);
    return sweep != nullptr ? sweep->on_demand : std::nullopt;
  }
};

/// These throw if the request cannot be met.
JobPlan plan_tune(const TuneRequest& request, const Store& store, PluginRegistry& plugins);
/// `loose` has the request's `plugins`, and then its `edited` ones.
JobPlan plan_check(const CheckRequest& request, const std::vector<LoosePlugin>& loose,
                   const Store& store, PluginRegistry& plugins);
/// Reads the file, which may take seconds.
JobPlan plan_replay(const ReplayRequest& request, const OpenFile& file);

/// Of a plan that `plan_check` made of the `loose` plugins, or `plan_replay` of a recording.
std::vector<PlannedKernel> planned_kernels(const JobPlan& plan,
                                           const std::vector<LoosePlugin>& loose,
                                           const std::vector<std::string>& wanted);

/// "tune dot, gelu".
std::string job_title(const JobRequest& request);

}  // namespace gridtune
