// A kernel, with what the driver says of its functions and of the others that its steps launch.
#pragma once

#include <cstdint>
#include <string>
#include <unordered_map>
#include <vector>

#include "daemon/worker/cuda/stream.hpp"
#include "daemon/worker/kernels/kernel.hpp"

namespace gridtune::worker {

class LoadedKernel {
 public:
  LoadedKernel(const Kernel& source, const Device& device);

  [[nodiscard]] const Kernel& source() const { return source_; }
  [[nodiscard]] const Contract& contract() const { return source_.spec().contract; }
  /// The variables that the host must fill for the function of a step.
  [[nodiscard]] HostFilledVariables variables_of(const Step& step) const {
    return source_.variables(functions_.at(step.function).info.symbol);
  }
  [[nodiscard]] const FunctionInfo& info() const { return info_; }
  /// See `Target::resident_blocks`.
  [[nodiscard]] const std::vector<std::uint32_t>& resident_blocks() const { return resident_; }

  /// Arguments that do not fit the function are an `Error`; a launch that does not, a `Rejection`.
  Step step(CUfunction handle, const Launch& launch, std::span<const std::string_view> arguments);

 private:
  struct Function {
    CUfunction handle = nullptr;
    FunctionInfo info;
    std::vector<std::uint32_t> parameter_sizes;
    bool opted_in = false;
  };

  Function& function(CUfunction handle);
  void opt_in(Function& function) const;

  const Kernel& source_;
  std::uint32_t max_shared_bytes_;
  std::unordered_map<CUfunction, Function> functions_;
  FunctionInfo info_;
  std::vector<std::uint32_t> resident_;
};

}  // namespace gridtune::worker
