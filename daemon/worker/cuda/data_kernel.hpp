// A kernel that the worker declares itself, from a cubin and data. It speaks the plugin ABI, so
// that it is filled, verified and timed by the code that serves compiled plugins.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "daemon/worker/cuda/driver_calls.hpp"
#include "daemon/worker/kernels/plugin.hpp"

namespace gridtune::worker {

/// What the ABI's buffers lack. The views last until the kernel is declared for another size.
struct DataBuffer : gridtune_buffer {
  std::string_view contents;  ///< in place of a fill
  std::string_view expected;  ///< in place of what the reference leaves
  std::uint64_t address = 0;  ///< of memory that is there already, and has no canaries
};

/// A cubin in the current context.
class Module {
 public:
  explicit Module(std::string_view cubin);
  Module(const Module&) = delete;
  Module& operator=(const Module&) = delete;
  ~Module();

  [[nodiscard]] CUfunction function(const std::string& symbol) const;
  [[nodiscard]] std::optional<Variable> variable(const std::string& name) const;

 private:
  CUmodule module_ = nullptr;
};

class DataKernel {
 public:
  DataKernel(const DataKernel&) = delete;
  DataKernel& operator=(const DataKernel&) = delete;
  virtual ~DataKernel() = default;

  [[nodiscard]] PluginKernel handle() const;

 protected:
  DataKernel(KernelSpec spec, CUfunction function, double relative_tolerance = -1,
             double absolute_tolerance = 0);

  /// Unlike a library's, it may throw.
  virtual void declare(const gridtune_host& host, const Size& size, const Launch& launch) = 0;

  [[nodiscard]] const KernelSpec& spec() const { return spec_; }
  [[nodiscard]] CUfunction function() const { return function_; }

  static void add_step(const gridtune_host& host, gridtune_phase phase, CUfunction function,
                       const Launch& launch, std::span<const std::string> arguments);
  static void set_variable(const gridtune_host& host, const Variable& variable,
                           std::string_view bytes);

 private:
  KernelSpec spec_;
  CUfunction function_;
  const void* function_address_;
  gridtune_plugin_kernel abi_{};
};

}  // namespace gridtune::worker
