#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "daemon/worker/cuda/errors.hpp"
#include "daemon/worker/kernels/kernel.hpp"

namespace gridtune::worker {

std::vector<std::uint32_t> parameter_sizes(CUfunction function);
std::optional<Variable> find_variable(CUmodule module, const std::string& symbol);

/// A cubin that is loaded in the current context.
class Module {
 public:
  explicit Module(std::string_view cubin);
  Module(const Module&) = delete;
  Module& operator=(const Module&) = delete;
  ~Module();

  [[nodiscard]] CUfunction function(const std::string& symbol) const;
  [[nodiscard]] std::optional<Variable> variable(const std::string& name) const {
    return find_variable(module_, name);
  }

 private:
  CUmodule module_ = nullptr;
};

}  // namespace gridtune::worker
