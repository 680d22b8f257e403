#include "client/inject/record/tracer.hpp"

#include <utility>

#include "client/cuda/toolkit/cupti_library.hpp"

namespace gridtune::inject {
namespace {

using namespace std::chrono_literals;

/// A graph's cost grows with its kernels, which are not known beforehand.
constexpr int launches_per_graph = 16;
/// The first launches of each row or graph are always traced, so that none lacks a time.
constexpr std::uint64_t always_traced = 4;
/// While tracing is paused, this many launches pass before the schedule is consulted again.
constexpr int launches_per_rest = 64;
constexpr auto between_flushes = 200ms;

thread_local bool is_holder = false;

}  // namespace

Tracing Tracer::before_launch(std::uint64_t ordinal, bool is_graph) {
  const int launches = is_graph ? launches_per_graph : 1;
  if (const int unseen = unseen_.load(std::memory_order_relaxed);
      paused_.load(std::memory_order_relaxed) && unseen < launches_per_rest &&
      ordinal > always_traced && !is_spot_check(ordinal)) {
    unseen_.store(unseen + launches, std::memory_order_relaxed);
    return Tracing::off;
  }
  return decide(ordinal, launches);
}

Tracing Tracer::decide(std::uint64_t ordinal, int launches) {
  const std::lock_guard lock{mutex_};
  const Clock::time_point now = Clock::now();
  Tracing tracing =
      schedule_.next(now - std::exchange(last_decision_, now), unseen_.exchange(0), launches);
  if (ordinal <= always_traced || (is_spot_check(ordinal) && tracing != Tracing::for_itself)) {
    tracing = ordinal <= always_traced ? Tracing::for_itself : Tracing::as_a_spot_check;
    is_holder = true;
    ++holders_;
  } else if (tracing == Tracing::off && holders_ > 0) {
    tracing = Tracing::for_itself;
  }
  if (ordinal == 1) {
    has_unflushed_ = true;
  }
  const bool wanted = tracing != Tracing::off;
  paused_ = !wanted;
  if (std::exchange(enabled_, wanted) != wanted) {
    wanted ? GRIDTUNE_CUPTI_CALL(cuptiActivityEnable, record_kind)
           : GRIDTUNE_CUPTI_CALL(cuptiActivityDisable, record_kind);
  }
  return tracing;
}

void Tracer::after_launch() {
  if (std::exchange(is_holder, false)) {
    const std::lock_guard lock{mutex_};
    --holders_;
  }
}

void Tracer::after_wait() {
  paused_ = false;  // What follows may be few launches, and long ones.
  if (has_unflushed_ || Clock::now() - last_flush_.load() > between_flushes) {
    flush();
  }
}

void Tracer::flush() {
  has_unflushed_ = false;
  last_flush_ = Clock::now();
  GRIDTUNE_CUPTI_CALL(cuptiActivityFlushAll, 0);
}

void Tracer::flush_at_exit() {
  GRIDTUNE_CUPTI_CALL(cuptiActivityFlushAll, CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
}

}  // namespace gridtune::inject
