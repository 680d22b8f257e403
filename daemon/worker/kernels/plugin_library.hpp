// A compiled plugin. Nothing here calls CUDA.
#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <vector>

#include <gridtune/plugin_abi.h>

#include "client/formats/elf/elf_image.hpp"
#include "client/model/model.hpp"
#include "daemon/worker/kernels/abi_kernel.hpp"
#include "daemon/worker/kernels/plugin.hpp"

namespace gridtune::worker {

struct KernelHashes {
  std::uint64_t code = 0;      ///< of the device code of the kernel and its finishing kernels
  std::uint64_t criteria = 0;  ///< of what decides whether its output is right
  std::uint64_t format_1_code = 0;
  std::uint32_t format_1_coverage = 0;  ///< see `KernelSpec`, also for the next
  std::vector<std::string> contradictions;
};

/// `library` is the file that is loaded at `base_address`. `specs` are those of `kernels`.
std::vector<KernelHashes> hash_kernels(const ElfImage& library, std::uint64_t base_address,
                                       std::span<const gridtune_plugin_kernel* const> kernels,
                                       std::span<const KernelSpec> specs);

/// The library is never unloaded, since its CUDA runtime stays registered with the driver.
class PluginLibrary final : public Plugin {
 public:
  /// None of the library's code runs unless it exports the plugin's entry point.
  explicit PluginLibrary(const std::string& path);

  /// Fills in the hashes and contradictions of `specs()`.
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
