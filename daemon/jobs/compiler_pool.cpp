#include "daemon/jobs/compiler_pool.hpp"

#include <sched.h>

#include <algorithm>

namespace gridtune {
namespace {

/// A compiler takes a few hundred MB. With more, the search would also have to propose too many
/// variants before it has their times.
constexpr std::size_t max_compilers = 16;
constexpr std::chrono::milliseconds built_wait{50};

std::size_t usable_cores() {
  cpu_set_t cores;
  return ::sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
}

}  // namespace

CompilerPool::CompilerPool(Host& host, const Cancellation& cancellation)
    : host_(host),
      cancellation_(cancellation),
      most_compilers_(std::min(usable_cores(), max_compilers)) {}

CompilerPool::~CompilerPool() {
  const std::lock_guard lock{mutex_};
  ending_.request();
  changed_.notify_all();
}

void CompilerPool::order(std::size_t configuration, const std::string& key, CodeToCompile code) {
  const std::lock_guard lock{mutex_};
  const auto [entry, fresh] = tasks_.try_emplace(key, Task{std::move(code)});
  Task& task = entry->second;
  if (task.error) {
    built_.push_back({configuration, *task.error});
    return;
  }
  task.waiting.push_back(configuration);
  if (fresh) {
    queue_.push_back(&task);
    if (threads_.size() < std::min(++unfinished_, most_compilers_)) {
      threads_.emplace_back([this, compiler = host_.make_worker("")]() mutable {
        compile_until_ended(*compiler);
        compiler.reset();
      });
    }
    changed_.notify_all();
  }
}

std::optional<Compilers::Built> CompilerPool::next_built() {
  cancellation_.throw_if_requested();
  std::unique_lock lock{mutex_};
  if (!changed_.wait_for(lock, built_wait, [this] { return !built_.empty(); })) {
    return std::nullopt;
  }
  Compilers::Built first = std::move(built_.front());
  built_.pop_front();
  return first;
}

void CompilerPool::compile_until_ended(Worker& compiler) {
  std::unique_lock lock{mutex_};
  while (true) {
    changed_.wait(lock, [this] { return !queue_.empty() || ending_.requested(); });
    if (ending_.requested()) {
      return;
    }
    Task& task = *queue_.front();
    queue_.pop_front();
    lock.unlock();
    std::string error;
    try {
      compiler.compile(task.code, ending_);
    } catch (const std::exception& failure) {
      error = failure.what();
    }
    lock.lock();
    --unfinished_;
    task.error = error;
    for (const std::size_t configuration : task.waiting) {
      built_.push_back({configuration, error});
    }
    changed_.notify_all();
  }
}

}  // namespace gridtune
