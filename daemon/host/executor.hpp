#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>

namespace gridtune {

/// A thread that runs tasks in order, so that what blocks stays off the service's thread.
/// The destructor runs the remaining tasks, and then joins the thread.
class Executor {
 public:
  /// `task` does not throw.
  void post(std::function<void()> task) {
    const std::lock_guard lock{mutex_};
    tasks_.push_back(std::move(task));
    changed_.notify_one();
  }

 private:
  /// Waits for the next task. Returns an empty one once a stop is requested and none is left.
  std::function<void()> take(const std::stop_token& stop) {
    std::unique_lock lock{mutex_};
    if (!changed_.wait(lock, stop, [this] { return !tasks_.empty(); })) {
      return {};
    }
    auto task = std::move(tasks_.front());
    tasks_.pop_front();
    return task;
  }

  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::deque<std::function<void()>> tasks_;
  std::jthread thread_{[this](const std::stop_token& stop) {
    while (const auto task = take(stop)) {
      task();
    }
  }};
};

}  // namespace gridtune
