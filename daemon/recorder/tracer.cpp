#include "tracer.hpp"

#include <algorithm>

#include "cupti_library.hpp"

namespace gridtune::recorder {
namespace {

using namespace std::chrono_literals;

/// With its share of switching and of buffers, a record costs about 1 us, or 0.4% of this.
constexpr std::chrono::duration<double> time_per_trace = 250us;
constexpr double most_credit = 2048;
/// Switching costs as much as a few launches, so a sample has this many.
constexpr double sample_length = 128;
/// A graph's cost grows with its kernels, which are not known beforehand.
constexpr double launches_per_graph = 16;
/// The first few of each kind are always traced, so that none lacks a time.
constexpr std::uint64_t always_traced = 4;
constexpr int launches_per_rest = 64;
constexpr auto between_flushes = 200ms;

}  // namespace

bool Tracer::before_launch(std::uint64_t ordinal, bool is_graph) {
  if (const int resting = resting_.load(std::memory_order_relaxed);
      resting > 0 && ordinal > always_traced) {
    resting_.store(resting - 1, std::memory_order_relaxed);
    return false;
  }
  const bool traced = decide(ordinal, is_graph);
  resting_.store(traced ? 0 : launches_per_rest, std::memory_order_relaxed);
  return traced;
}

bool Tracer::decide(std::uint64_t ordinal, bool is_graph) {
  const Clock::time_point now = Clock::now();
  const std::lock_guard lock{mutex_};
  credit_ =
      std::min(credit_ + ((now - std::exchange(last_launch_, now)) / time_per_trace), most_credit);
  sampling_ = credit_ >= (sampling_ ? 0 : sample_length);
  const bool wanted = sampling_ || ordinal <= always_traced;
  credit_ -= sampling_ ? (is_graph ? launches_per_graph : 1) : 0;
  if (ordinal == 1) {
    has_news_ = true;
  }
  if (std::exchange(enabled_, wanted) != wanted) {
    wanted ? GRIDTUNE_CUPTI_CALL(cuptiActivityEnable, worker::record_kind)
           : GRIDTUNE_CUPTI_CALL(cuptiActivityDisable, worker::record_kind);
  }
  return wanted;
}

void Tracer::after_wait() {
  resting_.store(0, std::memory_order_relaxed);  // What follows may be few launches, and long ones.
  if (has_news_ || Clock::now() - last_flush_.load() > between_flushes) {
    flush();
  }
}

void Tracer::flush() {
  has_news_ = false;
  last_flush_ = Clock::now();
  GRIDTUNE_CUPTI_CALL(cuptiActivityFlushAll, 0);
}

void Tracer::flush_at_exit() {
  GRIDTUNE_CUPTI_CALL(cuptiActivityFlushAll, CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
}

}  // namespace gridtune::recorder
