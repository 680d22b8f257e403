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

namespace gridtune::recorder {

class Tracer {
 public:
  /// Before a launch, of a kernel or of a graph, that is the `ordinal`th of its kind. Returns
  /// whether it will be traced.
  bool before_launch(std::uint64_t ordinal, bool is_graph);
  /// After the program has waited for the GPU. It hands over records if that is worth its cost, so
  /// that a crash loses little.
  void after_wait();
  void flush();
  /// Also hands over the records of kernels that have not ended.
  void flush_at_exit();

 private:
  using Clock = std::chrono::steady_clock;

  bool decide(std::uint64_t ordinal, bool is_graph);

  /// Launches that may yet pass untraced with no look at the clock. Threads may miscount it.
  std::atomic<int> resting_{0};
  std::mutex mutex_;  // for the next four
  bool enabled_ = false;
  bool sampling_ = true;
  double credit_ = 0;  // in launches
  Clock::time_point last_launch_;
  std::atomic<bool> has_news_{false};
  std::atomic<Clock::time_point> last_flush_{Clock::time_point{}};
};

}  // namespace gridtune::recorder
