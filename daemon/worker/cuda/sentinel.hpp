// Finds out whether another program is computing on the GPU. The GPU runs one context at a time,
// in slices of about 2 ms, so a neighbour shows as time that is missing from ours.
#pragma once

#include <chrono>
#include <optional>
#include <span>

#include "client/model/batch.hpp"
#include "daemon/worker/cuda/context.hpp"

namespace gridtune::worker {

class Sentinel {
 public:
  explicit Sentinel(Context& context) : context_(context) {}

  /// A sample far above its twins may have lost a slice, and makes the next look a close one.
  void consider(std::span<const Burst> bursts, std::span<const Timing> timings);
  /// Usually 50 us of empty launches. Now and then, or on suspicion, a watch of a few slices.
  bool sees_neighbour();

 private:
  using Clock = std::chrono::steady_clock;

  bool launches_wait();
  bool loses_a_slice();

  Context& context_;
  std::optional<Region> result_;
  Clock::time_point next_watch_;  // the first look is a close one
};

}  // namespace gridtune::worker
