// Saves the launches that are worth it, in a single run of the program.
#pragma once

#include <atomic>
#include <deque>
#include <mutex>
#include <optional>
#include <set>
#include <string>

#include "client/inject/kernels/module_images.hpp"
#include "client/inject/record/call_watch.hpp"
#include "client/inject/record/capture_budget.hpp"
#include "client/inject/record/snapshot.hpp"
#include "client/inject/record/survey.hpp"
#include "client/inject/record/tracer.hpp"

namespace gridtune::inject {

/// All methods are thread-safe.
class Capturer {
 public:
  Capturer(RecordSettings settings, const SurveyLog& log, Survey& survey, Tracer& tracer,
           ModuleImages& images, const std::atomic<int>& open_graphs)
      : settings_(std::move(settings)),
        log_(log),
        survey_(survey),
        images_(images),
        open_graphs_(open_graphs),
        budget_(settings_.disk_limit, survey, tracer) {}

  void note_cubin(std::string_view cubin);
  void note_texture(std::uint64_t handle, bool exists);
  void note_ipc_memory(std::uint64_t address, bool exists);
  /// Call this for every launch, even one that goes into a graph.
  void note_call(const Row& row, const LaunchCall& call);
  void forget_functions() {
    calls_.forget_functions();
    ++unloads_;
  }

  /// Call these around the `ordinal`th launch of a row, on one thread.
  void before(const Row& row, std::uint64_t ordinal, const LaunchCall& call);
  void after(bool launched);
  /// Returns once no launch is between `before` and `after`. Call it after opening a graph.
  void await_capture() { const std::lock_guard lock{mutex_}; }

  /// A graph's kernels are captured after a launch of it, with the memory that it has left.
  void note_graph(CUgraphExec graph, std::span<const GraphKernel> kernels);
  void after_graph(CUgraphExec graph);
  void forget_graph(CUgraphExec graph);

  /// Gives up all processes' copies on the GPU, if this one would otherwise lack so many bytes.
  void make_room(std::uint64_t bytes);

 private:
  struct Cubin {
    std::string bytes;
    CUmodule module = nullptr;  ///< once a launch has shown which it is
  };

  struct GraphLaunch {
    const Row* row;
    LaunchCall call;
    std::vector<std::string> arguments;
  };

  struct Graph {
    std::vector<GraphLaunch> kernels;
    std::uint64_t unloads = 0;  ///< as of its making; after another, its functions may be gone
    std::uint64_t launches = 0;
  };

  /// A row that has a proof.
  struct ProvedRow {
    std::string name;
    Size size;
  };

  /// Returns null if the launch needs no snapshot now, or can have none.
  std::unique_ptr<Snapshot> snapshot_of(const Row& row, const LaunchCall& call);
  bool prove(const Row& row, const LaunchCall& call, const KernelCode& code);
  [[nodiscard]] bool has_capture_like(const Row& row) const;
  void keep_if_there_is_room(const Row& row, std::unique_ptr<Snapshot> snapshot);
  std::string_view cubin_of(const Row& row, const LaunchCall& call);
  void discard(const Row& row);
  [[nodiscard]] std::string store_for_copies() const;
  void fail(const Row& row, const std::exception& error);
  void give_up(const Row& row, const RowFacts& why);

  const RecordSettings settings_;
  const SurveyLog& log_;
  Survey& survey_;
  ModuleImages& images_;
  const std::atomic<int>& open_graphs_;
  CallWatch calls_{settings_, log_};
  std::atomic<std::uint64_t> bytes_since_look_{0};
  std::atomic<std::uint64_t> unloads_{0};  // of modules and contexts

  std::mutex facts_mutex_;  // for these two, which the driver's own threads add to
  std::deque<Cubin> cubins_;
  ForeignHandles foreign_;

  std::mutex mutex_;  // for the rest; held from `before` to `after`
  std::set<const Row*> settled_;
  CaptureBudget budget_;
  GpuWait wait_;
  std::map<const Row*, std::unique_ptr<Snapshot>> captured_;
  bool may_hold_copies_ = true;
  std::map<const Row*, ProvedRow> proved_;
  std::map<CUgraphExec, Graph> graphs_;
  std::unique_ptr<Snapshot> snapshot_;
  const Row* current_row_ = nullptr;
};

}  // namespace gridtune::inject
