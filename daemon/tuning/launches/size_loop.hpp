// The loop over sizes, which a sweep of launches, a sweep of variants and a pin all share.
#pragma once

#include <deque>
#include <string>
#include <vector>

#include "daemon/tuning/launches/size_points.hpp"
#include "daemon/tuning/launches/sweep.hpp"

namespace gridtune {

/// A subclass fills `queue_`, and says how one size is tuned.
class SizeLoop {
 public:
  /// Both outlive the loop.
  SizeLoop(const SweepPlan& plan, SweepSink& sink) : plan_(plan), sink_(sink) {}
  SizeLoop(const SizeLoop&) = delete;
  SizeLoop& operator=(const SizeLoop&) = delete;
  virtual ~SizeLoop() = default;

  /// Tunes the queued sizes in order. Returns false if a failure has stopped it early.
  bool run();

 protected:
  /// May queue more sizes. `SizeUnavailable` defers the size, `BenchRefusal` fails it, and
  /// `KernelIsBroken` also stops the loop.
  virtual void tune(const SizePoint& point) = 0;
  /// What `tune` had measured when it threw.
  [[nodiscard]] virtual std::vector<Measurement> measurements() const { return {}; }
  [[nodiscard]] virtual bool out_of_time() const { return sink_.out_of_time(); }
  virtual void collect_counters() {}

  /// Whether the plan's part has the size at `position` of `count`, and it is not yet finished.
  [[nodiscard]] bool is_wanted(const Size& size, std::size_t position, std::size_t count) const;
  /// `fraction` is of the current size.
  void report_progress(double fraction);
  /// Reports the winner of the current size.
  void report_winner(const Result& winner);
  /// Withdraws a winner since `choice` has failed, and queues its size again if this loop tuned it.
  void withdraw(const Result& winner, const std::string& choice);

  const SweepPlan& plan_;
  SweepSink& sink_;
  std::deque<SizePoint> queue_;

 private:
  /// Returns whether the loop can go on.
  bool try_current();

  SizePoint current_;
  std::size_t done_ = 0;
  double progress_ = 0;
  std::vector<SizePoint> tuned_;
  std::string last_refusal_;
};

}  // namespace gridtune
