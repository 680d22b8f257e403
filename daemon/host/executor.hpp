#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>

namespace gridtune {

/// A thread that runs tasks in order, so that what blocks stays off the service's thread.
class Executor {
 public:
  Executor();
  /// Runs the remaining tasks first.
  ~Executor();
  Executor(const Executor&) = delete;
  Executor& operator=(const Executor&) = delete;

  /// `task` does not throw.
  void post(std::function<void()> task);

 private:
  /// Empty once the lane is closed and nothing is left.
  std::function<void()> take();

  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<std::function<void()>> tasks_;
  bool closed_ = false;
  std::thread thread_;
};

}  // namespace gridtune
