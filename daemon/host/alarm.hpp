#pragma once

#include <chrono>
#include <memory>

#include "daemon/host/host.hpp"

namespace gridtune {

/// A timer on the service's thread. However often it is set, it rings once, at the earliest time.
class Alarm {
 public:
  Alarm(Host& host, Host::Task ring) : host_(host), ring_(std::move(ring)) {}

  void ring_within(std::chrono::milliseconds wait) {
    const TimePoint time = host_.steady_time() + wait;
    if (silenced_ || (due_ && *due_ <= time)) {
      return;
    }
    due_ = std::make_shared<TimePoint>(time);
    host_.post_after(wait, [this, due = std::weak_ptr{due_}] {
      if (!due.expired()) {
        due_.reset();
        ring_();
      }
    });
  }

  /// For good.
  void silence() {
    silenced_ = true;
    due_.reset();
  }

 private:
  using TimePoint = std::chrono::steady_clock::time_point;

  Host& host_;
  Host::Task ring_;
  std::shared_ptr<TimePoint> due_;  // a timer counts only while this is the one that it was set for
  bool silenced_ = false;
};

}  // namespace gridtune
