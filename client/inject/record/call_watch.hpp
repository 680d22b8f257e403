// Logs a sample of each row's calls, for the row's capture to be verified with.
#pragma once

#include <atomic>
#include <map>
#include <mutex>
#include <vector>

#include "client/formats/capture/call_sample.hpp"
#include "client/inject/record/survey.hpp"

namespace gridtune::inject {

/// All methods are thread-safe.
class CallWatch {
 public:
  CallWatch(const RecordSettings& settings, const SurveyLog& log)
      : settings_(settings), log_(log) {}

  void see(const Row& row, const LaunchCall& call);
  void ignore(const Row& row) { watched_of(row).is_wanted = false; }
  /// Call this when function handles may be reused. It takes no lock, as the driver holds its own.
  void forget_functions() { ++generation_; }

 private:
  struct Watched {
    std::atomic<bool> is_wanted = false;
    std::mutex mutex;  ///< for the rest; held while the driver may be loading the kernel
    std::pair<CUfunction, std::uint64_t> handle_and_generation;  ///< that `parameters` are of
    std::vector<Parameter> parameters;
    PointerHider pointers;
    CallSample sample;
    std::vector<std::uint64_t> offsets;  ///< in the log, of the sample's places
  };

  Watched& watched_of(const Row& row);

  const RecordSettings& settings_;
  const SurveyLog& log_;
  std::atomic<std::uint64_t> generation_{1};
  std::mutex mutex_;  // for these two
  std::map<const Row*, Watched> rows_;
  std::uint64_t logged_bytes_ = 0;
};

}  // namespace gridtune::inject
