// A plugin, checked and loaded. Nothing here calls CUDA.
#pragma once

#include <string>
#include <vector>

#include <gridtune/plugin_abi.h>

#include "mapped_file.hpp"
#include "model.hpp"

namespace gridtune::worker {

/// One kernel of a `PluginLibrary`, which must outlive it.
struct PluginKernel {
  const gridtune_plugin* plugin;
  const gridtune_plugin_kernel* abi;
  const KernelSpec* spec;
};

/// The library is never unloaded, since its CUDA runtime stays registered with the driver.
class PluginLibrary {
 public:
  /// Errors end a sentence about the file. No code of it runs unless it looks like a plugin.
  explicit PluginLibrary(const std::string& path);

  [[nodiscard]] const gridtune_plugin& abi() const { return *abi_; }
  /// In the order of `abi().kernels`.
  [[nodiscard]] const std::vector<KernelSpec>& specs() const { return specs_; }
  [[nodiscard]] bool changed() const { return file_.changed(); }

 private:
  MappedFile file_;
  const gridtune_plugin* abi_ = nullptr;
  std::vector<KernelSpec> specs_;
};

}  // namespace gridtune::worker
