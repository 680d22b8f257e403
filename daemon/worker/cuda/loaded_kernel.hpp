// A plugin's kernel in the current context, with the other functions that its steps name.
#pragma once

#include <cstdint>
#include <string>
#include <unordered_map>
#include <vector>

#include "daemon/worker/cuda/stream.hpp"
#include "daemon/worker/kernels/plugin.hpp"

namespace gridtune::worker {

class LoadedKernel {
 public:
  LoadedKernel(const PluginKernel& source, const Device& device);

  [[nodiscard]] const gridtune_plugin_kernel& abi() const { return *source_.abi; }
  [[nodiscard]] const Contract& contract() const { return source_.spec->contract; }
  [[nodiscard]] PluginKind kind() const { return source_.spec->kind; }
  /// Whether it is a `DataKernel`.
  [[nodiscard]] bool is_data() const { return kind() != PluginKind::library; }
  /// What the host must fill for the function of a step.
  [[nodiscard]] HostFilledVariables variables_of(const Step& step) const;
  [[nodiscard]] const FunctionInfo& info() const { return info_; }
  /// See `Target::resident_blocks`.
  [[nodiscard]] const std::vector<std::uint32_t>& resident_blocks() const { return resident_; }

  /// Arguments that do not fit the function are an `Error`; a launch that does not, a `Rejection`.
  Step step(const gridtune_step& declared);
  /// The device address of a variable that must have room for `bytes`.
  [[nodiscard]] std::uint64_t variable(const void* symbol, std::uint64_t bytes) const;

 private:
  struct Function {
    CUfunction handle = nullptr;
    FunctionInfo info;
    std::vector<std::uint32_t> parameter_sizes;
    bool opted_in = false;
  };

  Function& function(const void* host_address);
  Function& instance_for(std::uint32_t threads);
  void opt_in(Function& function) const;

  PluginKernel source_;
  std::uint32_t max_shared_bytes_;
  std::unordered_map<const void*, Function> functions_;
  FunctionInfo info_;
  std::vector<std::uint32_t> resident_;
};

}  // namespace gridtune::worker
