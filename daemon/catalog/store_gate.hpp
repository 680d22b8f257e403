// SQLite has one writer at a time, and an import is one transaction that may last a minute on
// another thread. Meanwhile the service's thread must neither write nor wait for the lock. So the
// service's parts take this gate as their host, and their tasks queue up while it is closed.
#pragma once

#include <deque>

#include "daemon/host/host.hpp"

namespace gridtune {

/// Each level allows those before it.
enum class StoreAccess : std::uint8_t { none, reads, writes };

class StoreGate final : public Host {
 public:
  StoreGate(Host& host, Task before_closing)
      : host_(host), before_closing_(std::move(before_closing)) {}

  /// The underlying host, whose tasks run whether or not the gate is closed.
  [[nodiscard]] Host& ungated() const { return host_; }

  /// Until `open`, the service's thread may do no more than `allowed` with the store.
  void close(StoreAccess allowed);
  void open();
  [[nodiscard]] bool allows(StoreAccess access) const { return access <= allowed_; }
  [[nodiscard]] bool is_closed() const { return !allows(StoreAccess::writes); }
  [[nodiscard]] bool idle() const { return !is_closed() && waiting_.empty(); }

  /// Runs `task` now if its `access` is allowed, or else after the tasks that wait already.
  void run(StoreAccess access, Task task);

  [[nodiscard]] std::chrono::milliseconds wall_time() const override { return host_.wall_time(); }
  [[nodiscard]] std::chrono::steady_clock::time_point steady_time() const override {
    return host_.steady_time();
  }
  void post(Task task) override { host_.post(gated(std::move(task))); }
  void post_after(std::chrono::milliseconds delay, Task task) override {
    host_.post_after(delay, gated(std::move(task)));
  }
  std::unique_ptr<Worker> make_worker(const std::string& gpu) override {
    return host_.make_worker(gpu);
  }
  [[nodiscard]] std::vector<std::int64_t> worker_pids() const override {
    return host_.worker_pids();
  }
  void log(LogLevel level, const std::string& message) override { host_.log(level, message); }

 private:
  Task gated(Task task);
  /// Posts the waiting tasks one at a time, so that requests are answered in between.
  void resume();

  Host& host_;
  Task before_closing_;
  StoreAccess allowed_ = StoreAccess::writes;
  std::deque<Task> waiting_;
  bool resuming_ = false;
};

}  // namespace gridtune
