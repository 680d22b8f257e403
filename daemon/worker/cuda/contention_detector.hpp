// Finds out whether another program is computing on the GPU. The GPU runs one context at a time,
// in time slices of about 2 ms, so another program shows as gaps in our own time. A program that
// only holds a context leaves none.
#pragma once

#include <chrono>
#include <optional>
#include <span>

#include "client/model/batch.hpp"
#include "daemon/worker/cuda/context.hpp"

namespace gridtune::worker {

class ContentionDetector {
 public:
  explicit ContentionDetector(Context& context) : context_(context) {}

  /// A sample far above the others of its burst may have lost a time slice. The next check is then
  /// a full one.
  void consider(std::span<const Burst> bursts, std::span<const Timing> timings);
  /// The quick check is 50 us of empty launches. The full one, which runs periodically or on
  /// suspicion, is a kernel that watches the clock for a few time slices.
  bool is_contended();

 private:
  using Clock = std::chrono::steady_clock;

  bool launches_are_delayed();
  bool loses_a_time_slice();

  Context& context_;
  std::optional<Region> result_;
  Clock::time_point next_watch_;  // the first check is a full one
};

}  // namespace gridtune::worker
