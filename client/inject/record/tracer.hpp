// Turns CUPTI's kernel records on and off. Each record costs the host time, so dense launches are
// traced only in samples.
//
// Once any kind of record has been on, CUPTI slows every launch until cuptiFinalize. That is never
// called: subscribing again takes 10 ms, in which launches would go unseen, and crashes the program
// if it is done within the callback.
#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <mutex>

#include "client/formats/capture/trace_schedule.hpp"

namespace gridtune::inject {

class Tracer {
 public:
  /// Call these around the `ordinal`th launch of a row or of a graph.
  Tracing before_launch(std::uint64_t ordinal, bool is_graph);
  void after_launch();
  /// Call this after the program has waited for the GPU. It flushes records if that is worth the
  /// cost, so that a crash loses little.
  void after_wait();
  void flush();
  /// Also flushes the records of kernels that have not ended.
  void flush_at_exit();

 private:
  using Clock = std::chrono::steady_clock;

  Tracing decide(std::uint64_t ordinal, int launches);

  /// While set, launches pass untraced with no look at the clock. Threads may miscount them.
  std::atomic<bool> paused_{false};
  std::atomic<int> unseen_{0};
  std::mutex mutex_;  // for the next four
  TraceSchedule schedule_;
  Clock::time_point last_decision_;
  bool enabled_ = false;
  int holders_ = 0;  // launches under way, which another thread must not deprive of their record
  std::atomic<bool> has_unflushed_{false};
  std::atomic<Clock::time_point> last_flush_{Clock::time_point{}};
};

}  // namespace gridtune::inject
