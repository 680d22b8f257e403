// Decides which launches to capture, in a single run and within a bounded amount of disk.
#pragma once

#include <atomic>
#include <deque>
#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <string>

#include "call_watch.hpp"
#include "snapshot.hpp"
#include "survey.hpp"
#include "tracer.hpp"

namespace gridtune::recorder {

/// Any thread may use it.
class Capturer {
 public:
  Capturer(RecordSettings settings, const SurveyLog& log, Survey& survey, Tracer& tracer,
           const std::atomic<int>& open_graphs)
      : settings_(std::move(settings)),
        log_(log),
        survey_(survey),
        tracer_(tracer),
        open_graphs_(open_graphs) {}

  void note_cubin(std::string_view cubin);
  void note_texture(std::uint64_t handle, bool exists);
  void note_ipc_memory(std::uint64_t address, bool exists);
  /// Of every launch, even one that goes into a graph.
  void note_call(const Row& row, const LaunchCall& call) { calls_.see(row, call); }
  void forget_functions() { calls_.forget_functions(); }

  /// Around the `ordinal`th launch of a row, on one thread.
  void before(const Row& row, std::uint64_t ordinal, const LaunchCall& call);
  void after(bool launched);
  /// Returns once no launch is between those two. Call it after opening a graph.
  void await_capture() { const std::lock_guard lock{mutex_}; }

 private:
  struct Cubin {
    std::string bytes;
    CUmodule module = nullptr;  ///< once a launch has shown which it is
  };

  struct Kept {
    const Row* row;
    std::uint64_t bytes;
  };

  /// Returns whether the row is worth a place, and which capture must go for it.
  bool has_room_for(const Row& row, const Row*& to_drop);
  /// Once the launch has ended, and so has a time.
  bool is_lighter(const Row& row, const Row& rival);
  void keep(const Capture& capture);
  std::string_view cubin_of(const Row& row, const LaunchCall& call);
  void give_up(const Row& row, const std::string& obstacle);

  const RecordSettings settings_;
  const SurveyLog& log_;
  Survey& survey_;
  Tracer& tracer_;
  const std::atomic<int>& open_graphs_;
  CallWatch calls_{settings_, log_};

  std::mutex facts_mutex_;  // for these two, which the driver's own threads add to
  std::deque<Cubin> cubins_;
  ForeignHandles foreign_;

  std::mutex mutex_;  // for the rest; held from `before` to `after`
  std::set<const Row*> settled_;
  std::set<std::string> tried_;  // kernels that came when there was no room
  std::vector<Kept> kept_;
  GpuWait wait_;
  std::optional<Snapshot> snapshot_;
  const Row* in_hand_ = nullptr;
  const Row* to_drop_ = nullptr;
};

}  // namespace gridtune::recorder
