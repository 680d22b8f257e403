// Saves the launches that are worth it, in a single run of the program.
#pragma once

#include <atomic>
#include <deque>
#include <mutex>
#include <optional>
#include <set>
#include <string>

#include "client/inject/call_watch.hpp"
#include "client/inject/capture_budget.hpp"
#include "client/inject/module_images.hpp"
#include "client/inject/snapshot.hpp"
#include "client/inject/survey.hpp"
#include "client/inject/tracer.hpp"

namespace gridtune::recorder {

/// All methods are thread-safe.
class Capturer {
 public:
  Capturer(RecordSettings settings, const SurveyLog& log, Survey& survey, Tracer& tracer,
           const std::atomic<int>& open_graphs)
      : settings_(std::move(settings)),
        log_(log),
        open_graphs_(open_graphs),
        budget_(settings_.limit, survey, tracer) {}

  [[nodiscard]] ModuleImages& images() { return images_; }
  void note_cubin(std::string_view cubin);
  void note_texture(std::uint64_t handle, bool exists);
  void note_ipc_memory(std::uint64_t address, bool exists);
  /// Call this for every launch, even one that goes into a graph.
  void note_call(const Row& row, const LaunchCall& call) { calls_.see(row, call); }
  void forget_functions() { calls_.forget_functions(); }

  /// Call these around the `ordinal`th launch of a row, on one thread.
  void before(const Row& row, std::uint64_t ordinal, const LaunchCall& call);
  void after(bool launched);
  /// Returns once no launch is between `before` and `after`. Call it after opening a graph.
  void await_capture() { const std::lock_guard lock{mutex_}; }

 private:
  struct Cubin {
    std::string bytes;
    CUmodule module = nullptr;  ///< once a launch has shown which it is
  };

  void keep_if_there_is_room(const Row& row, Snapshot& snapshot);
  std::string_view cubin_of(const Row& row, const LaunchCall& call);
  void give_up(const Row& row, const std::string& obstacle);

  const RecordSettings settings_;
  const SurveyLog& log_;
  const std::atomic<int>& open_graphs_;
  CallWatch calls_{settings_, log_};
  ModuleImages images_;

  std::mutex facts_mutex_;  // for these two, which the driver's own threads add to
  std::deque<Cubin> cubins_;
  ForeignHandles foreign_;

  std::mutex mutex_;  // for the rest; held from `before` to `after`
  std::set<const Row*> settled_;
  CaptureBudget budget_;
  GpuWait wait_;
  std::optional<Snapshot> snapshot_;
  const Row* current_row_ = nullptr;
};

}  // namespace gridtune::recorder
