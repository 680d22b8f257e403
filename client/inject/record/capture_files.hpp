// Writes snapshots to their files. Large ones wait on the device until it shows which kernels are
// heavy, and those are written while the program goes on.
#pragma once

#include <atomic>
#include <chrono>
#include <list>

#include "client/inject/record/snapshot.hpp"
#include "client/inject/record/survey.hpp"

namespace gridtune::inject {

/// All methods are thread-safe. It lasts as long as the process.
class CaptureFiles {
 public:
  /// With `wants_all`, a light kernel's capture is written too.
  CaptureFiles(const SurveyLog& log, Survey& survey, bool wants_all)
      : log_(log), survey_(survey), wants_all_(wants_all) {}

  /// Call these two only while the GPU is idle, since freeing its memory waits for that.
  void add(const Row& row, std::unique_ptr<Snapshot> snapshot);
  void remove(const Row& row);

  /// Writes the snapshots of the kernels that have enough of the GPU time so far.
  void save_heavy();
  /// Writes and frees all snapshots, unless the GPU has room for so many bytes beside them.
  void make_room(std::uint64_t bytes);
  /// The context is ending. This calls no function of the driver's.
  void abandon(CUcontext context);

 private:
  using Clock = std::chrono::steady_clock;

  struct Waiting {
    const Row* row;
    std::unique_ptr<Snapshot> snapshot;
    Clock::time_point taken = Clock::now();
    bool is_written = false;
  };

  /// `is_due` is given the share and the time of the snapshot's kernel.
  void save_if(const std::function<bool(const Waiting&, double share, double ns)>& is_due);
  void write(Waiting& waiting);
  void free_if(const std::function<bool(const Waiting&)>& is_spent);
  void write_meanwhile();

  const SurveyLog& log_;
  Survey& survey_;
  const bool wants_all_;
  std::once_flag writer_started_;
  std::atomic<bool> has_any_{false};
  std::mutex mutex_;
  std::list<Waiting> waiting_;
};

}  // namespace gridtune::inject
