// The driver calls that the runtime has no form of, and the errors of both. The calls are resolved
// at run time, so that the worker starts on a machine with no driver.
#pragma once

#include <cudaTypedefs.h>
#include <cuda_runtime_api.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

namespace gridtune::worker {

struct DriverCalls {
  PFN_cuGetErrorString_v6000 error_string;
  PFN_cuCtxGetCurrent_v4000 current_context;
  PFN_cuFuncGetParamInfo_v12040 parameter_info;
  PFN_cuFuncGetAttribute_v2020 function_attribute;
  PFN_cuOccupancyMaxActiveBlocksPerMultiprocessor_v6050 resident_blocks;
  PFN_cuLaunchKernel_v4000 launch_kernel;
  PFN_cuGraphAddKernelNode_v12000 add_kernel_node;
  PFN_cuMemGetAllocationGranularity_v10020 granularity;
  PFN_cuMemAddressReserve_v10020 reserve_addresses;
  PFN_cuMemAddressFree_v10020 free_addresses;
  PFN_cuMemCreate_v10020 create_memory;
  PFN_cuMemRelease_v10020 release_memory;
  PFN_cuMemMap_v10020 map;
  PFN_cuMemUnmap_v10020 unmap;
  PFN_cuMemSetAccess_v10020 set_access;
  PFN_cuModuleLoadData_v2000 load_module;
  PFN_cuModuleUnload_v2000 unload_module;
  PFN_cuModuleGetFunction_v2000 module_function;
  PFN_cuModuleGetGlobal_v3020 module_variable;
  PFN_cuFuncGetModule_v11000 function_module;
};

const DriverCalls& driver();

/// Throws a `RequestFailure` of the fitting kind. `action` follows "cannot": "create a stream".
void check(CUresult result, std::string_view action);
void check(cudaError_t result, std::string_view action);

/// The same, but a launch that the driver turns down is a `Rejection`.
void check_launch(CUresult result);

std::vector<std::uint32_t> parameter_sizes(CUfunction function);

/// A `__constant__` or `__device__` variable.
struct Variable {
  std::uint64_t address = 0;
  std::uint64_t bytes = 0;
};

std::optional<Variable> find_variable(CUmodule module, const std::string& symbol);

/// Errors are dropped here: after a fault every call fails, and the process is about to end.
template <auto destroy>
struct Destroyer {
  template <class Handle>
  void operator()(Handle handle) const {
    destroy(handle);
  }
};

/// Owns a handle of the runtime.
template <class Handle, auto destroy>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, Destroyer<destroy>>;

}  // namespace gridtune::worker
