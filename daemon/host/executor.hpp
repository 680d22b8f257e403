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
  /// Runs the remaining tasks, and then joins the thread.
  ~Executor();
  Executor(const Executor&) = delete;
  Executor& operator=(const Executor&) = delete;

  /// `task` does not throw.
  void post(std::function<void()> task);

 private:
  /// Waits for the next task. Returns an empty one once the executor is closed and none is left.
  std::function<void()> take();

  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<std::function<void()>> tasks_;
  bool closed_ = false;
  std::thread thread_;
};

}  // namespace gridtune
