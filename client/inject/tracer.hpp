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

namespace gridtune::recorder {

class Tracer {
 public:
  /// Around a launch, of a kernel or of a graph, that is the `ordinal`th of its kind.
  Tracing before_launch(std::uint64_t ordinal, bool is_graph);
  void after_launch();
  /// After the program has waited for the GPU. It hands over records if that is worth its cost, so
  /// that a crash loses little.
  void after_wait();
  void flush();
  /// Also hands over the records of kernels that have not ended.
  void flush_at_exit();

 private:
  using Clock = std::chrono::steady_clock;

  Tracing decide(std::uint64_t ordinal, int launches);

  /// While it rests, launches pass untraced with no look at the clock. Threads may miscount them.
  std::atomic<bool> rests_{false};
  std::atomic<int> unseen_{0};
  std::mutex mutex_;  // for the next four
  TraceSchedule schedule_;
  Clock::time_point last_decision_;
  bool enabled_ = false;
  int holders_ = 0;  // launches under way, which another thread must not deprive of their record
  std::atomic<bool> has_news_{false};
  std::atomic<Clock::time_point> last_flush_{Clock::time_point{}};
};

}  // namespace gridtune::recorder
