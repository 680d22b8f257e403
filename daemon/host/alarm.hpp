#pragma once

#include <chrono>
#include <memory>

#include "daemon/host/host.hpp"

namespace gridtune {

/// A timer on the service's thread. However often it is set, it expires once, at the earliest time.
class Alarm {
 public:
  Alarm(Host& host, Host::Task on_expiry) : host_(host), on_expiry_(std::move(on_expiry)) {}

  void expire_within(std::chrono::milliseconds wait) {
    const TimePoint time = host_.steady_time() + wait;
    if (disabled_ || (due_ && *due_ <= time)) {
      return;
    }
    due_ = std::make_shared<TimePoint>(time);
    host_.post_after(wait, [this, due = std::weak_ptr{due_}] {
      if (!due.expired()) {
        due_.reset();
        on_expiry_();
      }
    });
  }

  /// Cancels the timer, and makes later calls to `expire_within` do nothing.
  void disable() {
    disabled_ = true;
    due_.reset();
  }

 private:
  using TimePoint = std::chrono::steady_clock::time_point;

  Host& host_;
  Host::Task on_expiry_;
  std::shared_ptr<TimePoint> due_;  // a posted task runs only while its own time is still here
  bool disabled_ = false;
};

}  // namespace gridtune
