// Adapts a compiled plugin's kernel, which speaks the C ABI of plugin_abi.h, to `Kernel`.
#pragma once

#include <unordered_map>

#include "client/device_code/kernel_variables.hpp"
#include "daemon/worker/kernels/kernel.hpp"

namespace gridtune::worker {

class AbiKernel final : public Kernel {
 public:
  /// The last three arguments must outlive the kernel.
  AbiKernel(KernelSpec spec, const gridtune_plugin& plugin, const gridtune_plugin_kernel& abi,
            LibraryVariables& variables)
      : Kernel(std::move(spec)), plugin_(plugin), abi_(abi), variables_(variables) {}

  std::vector<Instance> instances() const override;
  void declare(Declarer& declarer, const Size& size, const Launch& launch) const override;
  DeclaredTolerance tolerance() const override {
    return {abi_.relative_tolerance, abi_.absolute_tolerance};
  }
  bool has_check() const override { return abi_.check != nullptr; }
  std::optional<std::string> check(const Size& size, const Launch& launch,
                                   const BufferReader& read) const override;
  HostFilledVariables variables(const std::string& symbol) const override {
    return variables_.of(symbol);
  }

 private:
  struct HostCallbacks;

  // Only the plugin's own CUDA runtime knows its host addresses.
  CUfunction function_at(const void* host_address) const;
  Variable variable_at(const void* host_address) const;

  const gridtune_plugin& plugin_;
  const gridtune_plugin_kernel& abi_;
  LibraryVariables& variables_;
  mutable std::unordered_map<const void*, CUfunction> functions_;
};

}  // namespace gridtune::worker
