// Checks in the program itself that a winner is no slower than the launch that it replaces. There
// it meets the program's own sizes, data, cache and neighbours.
#pragma once

#include <cuda.h>

#include <array>
#include <cmath>
#include <cstdint>
#include <vector>

namespace gridtune::inject {

/// A few launches are timed between events, half of them as the program asked. Nothing waits for
/// the GPU: the times are read once they are there.
class Trial {
 public:
  explicit Trial(double expected_speed_up);
  Trial(const Trial&) = delete;
  Trial& operator=(const Trial&) = delete;
  ~Trial() { finish(false); }

  [[nodiscard]] bool has_lost() const { return has_lost_; }
  /// What the winner saves of each launch; infinite until that is known.
  [[nodiscard]] float saved_ms() const {
    return rounds_ != 0 ? least_ms_[0] - least_ms_[1] : INFINITY;
  }
  /// Counts a launch, and returns whether it must go through `begin` and `end`.
  bool wants_launch() { return ++launches_ >= next_turn_; }
  /// Returns whether the launch is to be the winner.
  bool begin(CUstream stream);
  void end(CUstream stream);

 private:
  static constexpr std::uint64_t never = UINT64_MAX;

  /// Null if none can be made.
  CUevent add_event();
  void read_times();
  void finish(bool has_lost);

  std::uint64_t launches_ = 0;
  std::uint64_t next_turn_ = never;
  bool has_lost_ = false;
  bool is_timing_ = false;
  unsigned rounds_ = 0;
  unsigned long long context_ = 0;   // of the events; unlike an address, no later context has it
  std::vector<CUevent> events_;      // two for each launch of this round
  std::array<float, 2> least_ms_{};  // of the program's launch, and of the winner
};

}  // namespace gridtune::inject
