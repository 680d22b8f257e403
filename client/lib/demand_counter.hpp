#pragma once

#include <sys/types.h>

#include <array>
#include <atomic>
#include <bit>
#include <cstdint>
#include <vector>

#include "client/formats/table/demand_report.hpp"

namespace gridtune::client {

/// Counts launches by size range, from any number of threads, with no lock or allocation. A range
/// is counted exactly at first and then by sampling, so that a busy one is only read. Ranges that
/// find no room are not counted.
class DemandCounter {
 public:
  /// True if this is the first default to be served in its range.
  bool count(const Size& size, bool served_default) {
    const std::uint32_t key = key_of(size, served_default);
    if (keys_[key % slots].load(std::memory_order_relaxed) == (key | sampled) && --countdown > 0)
        [[likely]] {
      return false;
    }
    return count_slowly(size.x, size.y, size.z, served_default);
  }

  /// Offers what is unreported to `send`, and keeps it if that returns false. One caller at a time.
  template <class Send>
  bool report(const Send& send) {
    Launches taken{};
    const std::vector<DemandCount> counts = unreported(taken);
    if (!counts.empty() && !send(counts)) {
      return false;
    }
    reported_ = taken;
    return true;
  }

  /// For a forked child: drops the counts of the ranges that it inherited.
  void forget_inherited(pid_t self);

 private:
  static constexpr std::uint32_t slots = max_demand_counts;
  static constexpr std::uint32_t used = 1U << 30U;
  static constexpr std::uint32_t sampled = 1U << 31U;
  static constexpr std::size_t cache_line = 64;

  using Launches = std::array<std::uint64_t, slots>;

  struct Tally {
    Size size;
    std::atomic<std::uint64_t> launches{0};
    std::atomic<pid_t> first_seen_by{0};  // publishes `size`
  };

  /// The low byte is the slot to try first. No two ranges of one axis share it.
  static std::uint32_t key_of(const Size& size, bool served_default) {
    // The extra bit spares the instruction a test for zero.
    const auto width = [](std::uint64_t extent) {
      return static_cast<std::uint32_t>(std::bit_width((2 * extent) | 1U)) - 1;
    };
    constexpr std::uint32_t y_step = (1U << 8U) + 46;
    constexpr std::uint32_t z_step = (1U << 16U) + 106;
    return used + (width(size.z) * z_step) + (width(size.y) * y_step) + (width(size.x) * 2) +
           (served_default ? 1 : 0);
  }

  /// The size comes in registers, so that `count` need not store it.
  [[gnu::noinline]] bool count_slowly(std::uint64_t x, std::uint64_t y, std::uint64_t z,
                                      bool served_default);
  std::vector<DemandCount> unreported(Launches& taken) const;

  /// This thread's launches until its next sample. Any other TLS model costs a call.
  [[gnu::tls_model("initial-exec")]] static inline constinit thread_local std::int32_t countdown =
      0;

  alignas(cache_line) std::array<std::atomic<std::uint32_t>, slots> keys_{};
  alignas(cache_line) std::array<Tally, slots> tallies_{};
  Launches reported_{};
};

}  // namespace gridtune::client
