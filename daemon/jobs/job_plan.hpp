// A request, checked and resolved into the kernels and sizes that a job will sweep or check.
#pragma once

#include <chrono>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "client/formats/call/call.hpp"
#include "daemon/catalog/plugin_registry.hpp"
#include "daemon/exchange/peer_file.hpp"
#include "daemon/tuning/measure/recording.hpp"
#include "db/store.hpp"

namespace gridtune {

/// The kinds of work. job_runner.cpp has a runner for each.
namespace work {

/// Searches for the fastest launch, or variant, at each size.
struct Sweep {
  SharedCopy plugin;
};

/// Verifies a policy that the user has chosen, and serves it.
struct Pin {
  SharedCopy plugin;
  Policy policy;
};

/// Verifies every launch that the contract allows, and times none.
struct Check {
  SharedCopy plugin;
};

/// Sweeps a recording in place of a GPU.
struct Replay {
  std::shared_ptr<const RecordedKernel> recorded;
  std::string recording;  ///< the NAME of its device, "replay:NAME"
};

/// Searches another tuner's results.
struct PeerReplay {
  std::shared_ptr<const PeerResults> results;
  std::string recording;  ///< as in `Replay`
};

/// Looks for a faster launch of a capture, within the contract that is proved or inferred for it.
struct Advise {
  SharedCopy plugin;
  CaptureToTune capture;
  bool unproved = false;  ///< search by experiment, and store nothing
};

/// Tunes one call of a Python program, on copies of its arrays.
struct Call {
  std::string path;
  std::shared_ptr<const gridtune::Call> call;  ///< without its cubins
};

}  // namespace work

using Work = std::variant<work::Sweep, work::Pin, work::Check, work::Replay, work::PeerReplay,
                          work::Advise, work::Call>;

/// One version of one kernel, and what a job does with it.
struct KernelTask {
  KernelSpec spec;
  std::vector<Size> sizes;  ///< empty: those that the kernel declares
  RowId version = 0;
  Work work;
  /// Whether its code and criteria are the registered kernel's. If not, a failed check suspends
  /// winners instead of withdrawing them.
  bool registered = false;
};

/// How many parts a task's sizes are worth splitting into.
std::uint32_t most_parts(const KernelTask& task);

struct JobPlan {
  JobRequest request;
  std::vector<KernelTask> kernels;
  std::vector<std::string> notes;
  SweepOptions options;
  std::optional<std::chrono::milliseconds> budget;
  std::vector<std::string> gpus;  ///< as in `TuneRequest`

  [[nodiscard]] bool is_replay() const { return std::holds_alternative<ReplayRequest>(request); }
  /// The device model that the daemon has queued the job for by itself, if it has.
  [[nodiscard]] std::optional<DeviceModel> on_demand() const {
    const auto* sweep = std::get_if<TuneRequest>(&request);
    return sweep != nullptr ? sweep->on_demand : std::nullopt;
  }
};

/// These throw if the request cannot be met.
JobPlan plan_tune(const TuneRequest& request, const Store& store, PluginRegistry& plugins);
/// `unregistered` has the request's `plugins`, and then its `edited` ones.
JobPlan plan_check(const CheckRequest& request, const std::vector<UnregisteredPlugin>& unregistered,
                   const Store& store, PluginRegistry& plugins);
JobPlan plan_advice(const AdviseRequest& request, const std::vector<UnregisteredPlugin>& captures);
JobPlan plan_call(const CallRequest& request, const OpenFile& file);
/// Reads the file, which may take seconds.
JobPlan plan_replay(const ReplayRequest& request, const OpenFile& file);

/// The answer to a dry run, from a plan that `plan_check` made of the `unregistered` plugins, or
/// `plan_replay` of a recording.
std::vector<PlannedKernel> planned_kernels(const JobPlan& plan,
                                           const std::vector<UnregisteredPlugin>& unregistered,
                                           const std::vector<std::string>& wanted);

/// "tune dot, gelu".
std::string job_title(const JobRequest& request);

}  // namespace gridtune
