// What `gridtune inspect` says of each kernel.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "client/ptx/proof/proof.hpp"

namespace gridtune::cli {

struct InspectedKernel {
  std::string kernel;  ///< its short name
  std::string symbol;
  std::string target;  ///< of its PTX, such as "sm_90"; empty if it has none
  bool any_block = false;
  bool bounds_guard = false;
  bool any_grid = false;
  ptx::Unit unit = ptx::Unit::thread;
  std::array<ptx::AxisProof, 3> axes;
  std::string reason;  ///< with its line; empty if all three are proved
  std::optional<ptx::Location> location;
};

InspectedKernel inspect_kernel(const ptx::Module& module, const ptx::Function& kernel);

std::string inspection_text(const std::vector<InspectedKernel>& kernels);

}  // namespace gridtune::cli
