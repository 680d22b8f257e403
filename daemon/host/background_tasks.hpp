// Short work that blocks and is no job: inspecting a plugin, probing a GPU, reading a recording.
#pragma once

#include <exception>
#include <functional>
#include <memory>
#include <utility>

#include "daemon/host/executor.hpp"
#include "daemon/host/host.hpp"
#include "daemon/host/memory_trimmer.hpp"

namespace gridtune {

/// The value that a task returned, or the exception that it threw.
template <class T>
class Answer {
 public:
  template <class Work>
  static Answer of(const Work& work) {
    Answer answer;
    try {
      answer.value_ = std::make_shared<const T>(work());
    } catch (const std::exception&) {
      answer.error_ = std::current_exception();
    }
    return answer;
  }

  [[nodiscard]] const std::shared_ptr<const T>& share() const {
    if (error_) {
      std::rethrow_exception(error_);
    }
    return value_;
  }
  [[nodiscard]] const T& get() const { return *share(); }

 private:
  std::shared_ptr<const T> value_;
  std::exception_ptr error_;
};

/// A reply is called once, on the service's thread.
template <class T>
using Reply = std::function<void(const Answer<T>&)>;

class BackgroundTasks {
 public:
  explicit BackgroundTasks(Host& host) : host_(host) {}
  ~BackgroundTasks() { cancel(); }

  /// Calls `work(cancellation)` on the background thread, after the tasks before it.
  template <class T, class Work>
  void run(Work work, Reply<T> reply) {
    ++pending_;
    // The reply is moved along, so that what it holds is released on the service's thread.
    executor_.post([this, work = std::move(work), reply = std::move(reply)]() mutable {
      auto answer = Answer<T>::of([&] {
        cancellation_.throw_if_requested();
        return work(cancellation_);
      });
      host_.post([this, answer = std::move(answer), reply = std::move(reply)] {
        --pending_;
        reply(answer);
      });
    });
    executor_.post(trim_memory);
  }

  /// Calls `work(worker, cancellation)` with a new worker, whose exit the reply does not wait for.
  template <class T, class Work>
  void run_in_worker(const std::string& gpu, const Work& work, Reply<T> reply) {
    auto worker = std::make_shared<std::unique_ptr<Worker>>(host_.make_worker(gpu));
    run<T>(
        [worker, work](const Cancellation& cancellation) { return work(**worker, cancellation); },
        std::move(reply));
    executor_.post([worker] { worker->reset(); });
  }

  /// Cancels the pending tasks and all later ones.
  void cancel() { cancellation_.request(); }
  [[nodiscard]] bool idle() const { return pending_ == 0; }

 private:
  Host& host_;
  int pending_ = 0;
  Cancellation cancellation_;
  Executor executor_;
};

}  // namespace gridtune
