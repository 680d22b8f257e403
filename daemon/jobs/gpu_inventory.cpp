#include "daemon/jobs/gpu_inventory.hpp"

namespace gridtune {
namespace {

constexpr std::chrono::minutes trusted_for{10};
/// A daemon may start before the driver has loaded.
constexpr std::chrono::seconds failure_trusted_for{30};

}  // namespace

void GpuInventory::ask(Reply<std::vector<Device>> reply) {
  if (last_ && host_.steady_time() < expires_) {
    reply(*last_);
    return;
  }
  waiting_.push_back(std::move(reply));
  if (waiting_.size() == 1) {
    background_.run_in_worker<std::vector<Device>>(
        "",
        [](Worker& worker, const Cancellation& cancellation) { return worker.gpus(cancellation); },
        [this](const Answer<std::vector<Device>>& gpus) { receive(gpus); });
  }
}

void GpuInventory::receive(const Answer<std::vector<Device>>& gpus) {
  last_ = gpus;
  first_.clear();
  expires_ = host_.steady_time() + failure_trusted_for;
  try {
    for (const Device& gpu : gpus.get()) {
      store_.note_driver(gpu);
    }
    first_ = gpus.get().at(0).uuid;
    expires_ = host_.steady_time() + trusted_for;
  } catch (const std::exception& error) {
    host_.log(LogLevel::debug, fmt::format("cannot list the GPUs: {}", error.what()));
  }
  for (const auto& reply : std::exchange(waiting_, {})) {
    reply(gpus);
  }
}

}  // namespace gridtune
