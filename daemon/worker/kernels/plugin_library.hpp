// A compiled plugin. Nothing here calls CUDA.
#pragma once

#include <map>

#include "daemon/worker/kernels/abi_kernel.hpp"
#include "daemon/worker/kernels/plugin.hpp"

namespace gridtune::worker {

/// The library is never unloaded, since its CUDA runtime stays registered with the driver.
class PluginLibrary final : public Plugin {
 public:
  /// None of the library's code runs unless it exports the plugin's entry point.
  explicit PluginLibrary(const std::string& path);

  /// Fills in the hashes of `specs()`.
  void inspect(const WorkerRequest& request) override;
  const Kernel& kernel(std::size_t index, const WorkerRequest& request,
                       const DeviceModel& device) override;

 private:
  std::uint64_t base_address_ = 0;
  const gridtune_plugin* abi_ = nullptr;
  std::optional<LibraryVariables> variables_;
  std::map<std::size_t, AbiKernel> kernels_;
};

}  // namespace gridtune::worker
