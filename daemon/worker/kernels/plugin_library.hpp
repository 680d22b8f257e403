// A compiled plugin. Nothing here calls CUDA.
#pragma once

#include "daemon/worker/kernels/hashes/kernel_variables.hpp"
#include "daemon/worker/kernels/plugin.hpp"

namespace gridtune::worker {

/// The library is never unloaded, since its CUDA runtime stays registered with the driver.
class PluginLibrary final : public Plugin {
 public:
  /// No code of it runs unless it looks like a plugin.
  explicit PluginLibrary(const std::string& path);

  /// Fills in the hashes of `specs()`.
  void inspect(const WorkerRequest& request) override;
  PluginKernel kernel(std::size_t index, const WorkerRequest& request,
                      const DeviceModel& device) override;

 private:
  std::uint64_t base_address_ = 0;
  const gridtune_plugin* abi_ = nullptr;
  std::optional<LibraryVariables> variables_;
};

}  // namespace gridtune::worker
