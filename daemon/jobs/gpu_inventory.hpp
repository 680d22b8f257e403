// The GPUs of this machine and their driver, as a worker last saw them.
#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <vector>

#include "daemon/host/background_tasks.hpp"
#include "db/store.hpp"

namespace gridtune {

class GpuInventory {
 public:
  GpuInventory(Host& host, Store& store) : host_(host), store_(store), background_(host) {}

  /// Replies at once if the list is recent. Each new list records the driver in the store.
  void ask(Reply<std::vector<Device>> reply);
  /// The UUID of the first GPU, or nothing.
  [[nodiscard]] std::string first_if_known() const { return first_; }

  void stop() { background_.cancel(); }
  [[nodiscard]] bool idle() const { return background_.idle(); }

 private:
  void receive(const Answer<std::vector<Device>>& gpus);

  Host& host_;
  Store& store_;
  std::optional<Answer<std::vector<Device>>> last_;
  std::chrono::steady_clock::time_point expires_;
  std::string first_;
  std::vector<Reply<std::vector<Device>>> waiting_;
  BackgroundTasks
      background_;  // its own, so that a driver that is slow to start holds up no plugin
};

}  // namespace gridtune
