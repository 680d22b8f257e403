// Everything that a plugin's author needs. docs/plugins.md is the reference.
//
//   GRIDTUNE_PLUGIN(plugin) {
//     plugin.kernel(saxpy, saxpy_contract).sizes(1 << 10, 1 << 26).arguments([](gridtune::Size n) {
//       return std::tuple{2.f, in<float>(n.x), inout<float>(n.x), n.x};
//     });
//   }
#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>
#include <list>
#include <stdexcept>
#include <string>
#include <vector>

#include <gridtune/fingerprint.hpp>
#include <gridtune/plugin/kernel_builder.hpp>

namespace gridtune {

class Plugin {
 public:
  /// Runs `declare`. If it throws, the plugin has no kernels and an error.
  explicit Plugin(void (*declare)(Plugin&)) noexcept {
    abi_.struct_size = sizeof abi_;
    abi_.find_function = find_function;
    abi_.find_symbol = find_symbol;
    abi_.error = detail::message_of(error_, [&] {
      declare(*this);
      publish();
    });
  }

  Plugin(const Plugin&) = delete;
  Plugin& operator=(const Plugin&) = delete;

  template <class... Parameters>
  KernelBuilder<Parameters...> kernel(void (*function)(Parameters...), const Contract& contract,
                                      const char* fingerprint = source_fingerprint) {
    return kernel(Instances<Parameters...>{function}, contract, fingerprint);
  }

  /// `plugin.kernel(gridtune::instance(128, reduce<128>).instance(256, reduce<256>), contract)`
  template <class... Parameters>
  KernelBuilder<Parameters...> kernel(const Instances<Parameters...>& instances,
                                      const Contract& contract,
                                      const char* fingerprint = source_fingerprint) {
    detail::DeclaredKernel& declared = add(contract);
    declared.fingerprint = fingerprint != nullptr ? fingerprint : "";
    for (const auto& instance : instances) {
      declared.functions.push_back(instance.address());
      declared.function_threads.push_back(instance.threads);
    }
    return {declared, instances};
  }

  [[nodiscard]] const gridtune_plugin* to_c() const { return &abi_; }

 private:
  detail::DeclaredKernel& add(const Contract& contract) {
    if (contract.name == nullptr || *contract.name == '\0') {
      throw std::invalid_argument("a kernel's contract has no name");
    }
    for (const detail::DeclaredKernel& other : kernels_) {
      if (other.name == contract.name) {
        other.reject("it is declared twice");
      }
    }
    detail::DeclaredKernel& declared = kernels_.emplace_back();
    declared.contract = contract;
    declared.name = contract.name;
    return declared;
  }

  void publish() {
    for (detail::DeclaredKernel& declared : kernels_) {
      published_.push_back(declared.publish());
    }
    abi_.kernels = published_.data();
    abi_.kernel_count = static_cast<std::uint32_t>(published_.size());
  }

  static const char* message_of(cudaError_t error) {
    return error == cudaSuccess ? nullptr : cudaGetErrorString(error);
  }

  static const char* find_function(const void* function, void** cu_function) {
    cudaFunction_t found = nullptr;
    const cudaError_t error = cudaGetFuncBySymbol(&found, function);
    *cu_function = found;
    return message_of(error);
  }

  static const char* find_symbol(const void* symbol, std::uint64_t* address, std::uint64_t* size) {
    void* pointer = nullptr;
    std::size_t bytes = 0;
    cudaError_t error = cudaGetSymbolAddress(&pointer, symbol);
    if (error == cudaSuccess) {
      error = cudaGetSymbolSize(&bytes, symbol);
    }
    *address = reinterpret_cast<std::uintptr_t>(pointer);
    *size = bytes;
    return message_of(error);
  }

  std::list<detail::DeclaredKernel> kernels_;
  std::vector<const gridtune_plugin_kernel*> published_;
  std::string error_;
  gridtune_plugin abi_{};
};

}  // namespace gridtune

/// Begins the function that declares a plugin's kernels; once per plugin, outside any namespace.
/// The function belongs to a namespace in which `in`, `out` and the rest need no `gridtune::`.
#define GRIDTUNE_PLUGIN(plugin)                                              \
  namespace gridtune_plugin_body {                                           \
  using gridtune::in, gridtune::out, gridtune::inout;                        \
  using gridtune::scratch, gridtune::constant;                               \
  using gridtune::finish, gridtune::setup, gridtune::reference;              \
  void declare_kernels(gridtune::Plugin&);                                   \
  }                                                                          \
  extern "C" const gridtune_plugin* gridtune_plugin_v1() {                   \
    static gridtune::Plugin declared{gridtune_plugin_body::declare_kernels}; \
    return declared.to_c();                                                  \
  }                                                                          \
  void gridtune_plugin_body::declare_kernels(gridtune::Plugin& plugin)
