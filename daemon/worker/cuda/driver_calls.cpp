#include "daemon/worker/cuda/driver_calls.hpp"

#include "daemon/worker/kernels/failure.hpp"

namespace gridtune::worker {
namespace {

/// `version` is that of the function's typedef: later ones may have other parameters.
template <class Function>
void resolve(Function& function, const char* name, [[maybe_unused]] unsigned version) {
  void* address = nullptr;
#if CUDART_VERSION >= 12050
  cudaGetDriverEntryPointByVersion(name, &address, version, cudaEnableLegacyStream, nullptr);
#else
  cudaGetDriverEntryPoint(name, &address, cudaEnableLegacyStream, nullptr);
#endif
  if (address == nullptr) {
    throw RequestFailure(WorkerErrorKind::no_gpu,
                         "the NVIDIA driver lacks {}; install one for CUDA 12.4 or later", name);
  }
  function = reinterpret_cast<Function>(address);
}

DriverCalls resolve_all() {
  DriverCalls calls{};
  resolve(calls.error_string, "cuGetErrorString", 6000);
  resolve(calls.current_context, "cuCtxGetCurrent", 4000);
  resolve(calls.parameter_info, "cuFuncGetParamInfo", 12040);
  resolve(calls.function_attribute, "cuFuncGetAttribute", 2020);
  resolve(calls.resident_blocks, "cuOccupancyMaxActiveBlocksPerMultiprocessor", 6050);
  resolve(calls.launch_kernel, "cuLaunchKernel", 4000);
  resolve(calls.add_kernel_node, "cuGraphAddKernelNode", 12000);
  resolve(calls.granularity, "cuMemGetAllocationGranularity", 10020);
  resolve(calls.reserve_addresses, "cuMemAddressReserve", 10020);
  resolve(calls.free_addresses, "cuMemAddressFree", 10020);
  resolve(calls.create_memory, "cuMemCreate", 10020);
  resolve(calls.release_memory, "cuMemRelease", 10020);
  resolve(calls.map, "cuMemMap", 10020);
  resolve(calls.unmap, "cuMemUnmap", 10020);
  resolve(calls.set_access, "cuMemSetAccess", 10020);
  resolve(calls.load_module, "cuModuleLoadData", 2000);
  resolve(calls.unload_module, "cuModuleUnload", 2000);
  resolve(calls.module_function, "cuModuleGetFunction", 2000);
  resolve(calls.module_variable, "cuModuleGetGlobal", 3020);
  resolve(calls.function_module, "cuFuncGetModule", 11000);
  return calls;
}

const char* text_of(CUresult result) {
  const char* text = nullptr;
  return driver().error_string(result, &text) == CUDA_SUCCESS ? text : "unknown error";
}

/// The runtime and the driver number their errors alike.
[[noreturn]] void fail(int code, const char* text, std::string_view action) {
  // No list of the errors that ruin a context is complete, but a ruined one fails every call.
  if (const cudaError_t state = cudaDeviceSynchronize(); state != cudaSuccess) {
    throw RequestFailure(WorkerErrorKind::fault, "{} (CUDA error {})", cudaGetErrorString(state),
                         static_cast<int>(state));
  }
  throw RequestFailure(
      code == CUDA_ERROR_OUT_OF_MEMORY ? WorkerErrorKind::out_of_memory : WorkerErrorKind::failed,
      "cannot {}: {} (CUDA error {})", action, text, code);
}

}  // namespace

const DriverCalls& driver() {
  static const DriverCalls calls = resolve_all();
  return calls;
}

void check(CUresult result, std::string_view action) {
  if (result != CUDA_SUCCESS) {
    fail(result, text_of(result), action);
  }
}

void check(cudaError_t result, std::string_view action) {
  if (result != cudaSuccess) {
    fail(result, cudaGetErrorString(result), action);
  }
}

std::vector<std::uint32_t> parameter_sizes(CUfunction function) {
  std::vector<std::uint32_t> sizes;
  std::size_t offset = 0;
  std::size_t size = 0;
  while (driver().parameter_info(function, sizes.size(), &offset, &size) == CUDA_SUCCESS) {
    sizes.push_back(static_cast<std::uint32_t>(size));
  }
  return sizes;
}

std::optional<Variable> find_variable(CUmodule module, const std::string& symbol) {
  CUdeviceptr address = 0;
  std::size_t bytes = 0;
  return driver().module_variable(&address, &bytes, module, symbol.c_str()) == CUDA_SUCCESS
             ? std::optional{Variable{address, bytes}}
             : std::nullopt;
}

void check_launch(CUresult result) {
  if (result == CUDA_ERROR_INVALID_VALUE || result == CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES ||
      result == CUDA_ERROR_INVALID_CLUSTER_SIZE) {
    throw Rejection("the driver refused the launch: {}", text_of(result));
  }
  check(result, "launch a kernel");
}

}  // namespace gridtune::worker
