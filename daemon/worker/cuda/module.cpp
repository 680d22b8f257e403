#include "daemon/worker/cuda/module.hpp"

namespace gridtune::worker {

std::vector<std::uint32_t> parameter_sizes(CUfunction function) {
  std::vector<std::uint32_t> sizes;
  std::size_t offset = 0;
  std::size_t size = 0;
  while (GRIDTUNE_DRIVER(cuFuncGetParamInfo, function, sizes.size(), &offset, &size) ==
         CUDA_SUCCESS) {
    sizes.push_back(static_cast<std::uint32_t>(size));
  }
  return sizes;
}

std::optional<Variable> find_variable(CUmodule module, const std::string& symbol) {
  CUdeviceptr address = 0;
  std::size_t bytes = 0;
  return GRIDTUNE_DRIVER(cuModuleGetGlobal, &address, &bytes, module, symbol.c_str()) ==
                 CUDA_SUCCESS
             ? std::optional{Variable{address, bytes}}
             : std::nullopt;
}

Module::Module(std::string_view cubin) {
  const std::string aligned{cubin};
  check(GRIDTUNE_DRIVER(cuModuleLoadData, &module_, aligned.c_str()), "load the cubin on this GPU");
}

Module::~Module() { GRIDTUNE_DRIVER(cuModuleUnload, module_); }

CUfunction Module::function(const std::string& symbol) const {
  CUfunction found = nullptr;
  check(GRIDTUNE_DRIVER(cuModuleGetFunction, &found, module_, symbol.c_str()),
        "find " + symbol + " in its cubin");
  return found;
}

}  // namespace gridtune::worker
