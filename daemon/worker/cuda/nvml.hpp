// What NVML says of one GPU. It is only read, and is loaded at run time, since some toolkits lack
// its header and some containers its library.
#pragma once

#include <string>

#include "client/protocol/worker_messages.hpp"

namespace gridtune::worker {

class Nvml {
 public:
  /// Starting NVML takes about 20 ms. If it cannot be used, every answer is "unknown".
  explicit Nvml(const std::string& uuid, const char* library = "libnvidia-ml.so.1");

  [[nodiscard]] GpuLoad load() const;
  /// Whether heat or the power supply slows the clocks. The power cap does not count: a heavy
  /// kernel meets it in production too.
  [[nodiscard]] bool throttled() const;
  [[nodiscard]] std::string driver_release() const;

 private:
  template <class... Arguments>
  int call(const char* name, Arguments... arguments) const;
  [[nodiscard]] std::string complaint(const char* action, int error) const;

  void* library_;
  void* device_ = nullptr;
  std::string problem_;  // why there is no device
};

}  // namespace gridtune::worker
