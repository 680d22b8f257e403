#include "daemon/host/executor.hpp"

namespace gridtune {

Executor::Executor()
    : thread_([this] {
        while (const auto task = take()) {
          task();
        }
      }) {}

Executor::~Executor() {
  {
    const std::lock_guard lock{mutex_};
    closed_ = true;
  }
  changed_.notify_one();
  thread_.join();
}

void Executor::post(std::function<void()> task) {
  {
    const std::lock_guard lock{mutex_};
    tasks_.push_back(std::move(task));
  }
  changed_.notify_one();
}

std::function<void()> Executor::take() {
  std::unique_lock lock{mutex_};
  changed_.wait(lock, [this] { return closed_ || !tasks_.empty(); });
  if (tasks_.empty()) {
    return {};
  }
  auto task = std::move(tasks_.front());
  tasks_.pop_front();
  return task;
}

}  // namespace gridtune
