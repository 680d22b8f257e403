#include "daemon/worker/cuda/context.hpp"

#include <algorithm>

#include "client/cuda/driver.hpp"
#include "daemon/worker/kernels/failure.hpp"

namespace gridtune::worker {
namespace {

/// Near the top clock of current GPUs. On a slower one, a pause only lasts longer.
constexpr long long cycles_per_microsecond = 2000;
/// L2 does not replace strictly by age, so reading its size once would leave old lines behind.
constexpr std::uint64_t eviction_factor = 2;

std::uint32_t attribute(cudaDeviceAttr which) {
  int value = 0;
  check(cudaDeviceGetAttribute(&value, which, 0), "describe the GPU");
  return static_cast<std::uint32_t>(value);
}

/// Memory transfers data on both edges of its clock. A GPU that does not tell has a peak of 0.
double peak_gb_per_s() {
  int kilohertz = 0;
  int bits = 0;
  if (cudaDeviceGetAttribute(&kilohertz, cudaDevAttrMemoryClockRate, 0) != cudaSuccess ||
      cudaDeviceGetAttribute(&bits, cudaDevAttrGlobalMemoryBusWidth, 0) != cudaSuccess) {
    cudaGetLastError();  // Clears the error.
  }
  return 2 * (kilohertz / 1e6) * (bits / 8.0);
}

Device open_device() {
  if (const cudaError_t result = cudaSetDevice(0); result != cudaSuccess) {
    throw RequestFailure(result == cudaErrorMemoryAllocation ? WorkerErrorKind::out_of_memory
                                                             : WorkerErrorKind::no_gpu,
                         "cannot start CUDA {}.{} on the GPU: {}", CUDART_VERSION / 1000,
                         CUDART_VERSION % 1000 / 10, cudaGetErrorString(result));
  }
  // This is the newest of the driver's functions that the worker calls.
  if (driver_api::find("cuFuncGetParamInfo") == nullptr) {
    throw RequestFailure(
        WorkerErrorKind::no_gpu,
        "the NVIDIA driver lacks cuFuncGetParamInfo; install one for CUDA 12.4 or later");
  }
  // Clients look their winners up by this model, so the worker asks for it as they do.
  const std::optional<Gpu> gpu = current_gpu();
  if (!gpu) {
    throw RequestFailure(WorkerErrorKind::no_gpu, "the NVIDIA driver cannot describe the GPU");
  }
  int driver_version = 0;
  check(cudaDriverGetVersion(&driver_version), "read the driver's version");
  return {.model = gpu->model,
          .uuid = gpu->uuid,
          .driver_version = static_cast<std::uint32_t>(driver_version),
          .l2_bytes = attribute(cudaDevAttrL2CacheSize),
          .threads_per_sm = attribute(cudaDevAttrMaxThreadsPerMultiProcessor),
          .shared_bytes_per_sm = attribute(cudaDevAttrMaxSharedMemoryPerMultiprocessor),
          .max_shared_bytes = gpu->max_shared_bytes,
          .peak_gb_per_s = peak_gb_per_s()};
}

}  // namespace

Context::Context() : device_(open_device()) {}

Step Context::eviction() {
  const std::uint64_t bytes = eviction_factor * device_.l2_bytes;
  // Short blocks write in order. One wave of long ones varies by more than a small kernel takes.
  constexpr std::uint64_t block_bytes = 16 << 10;
  const auto blocks = static_cast<std::uint32_t>((bytes + block_bytes - 1) / block_bytes);
  return step(EvictJob{pool_.reserve(Use::eviction, 0, bytes).begin(), bytes},
              Launch{blocks, buffer_kernel_threads});
}

Step Context::pause(std::chrono::microseconds time) {
  return step(PauseJob{time.count() * cycles_per_microsecond}, Launch{1, 1});
}

Launch Context::spread(std::uint64_t items) const {
  const std::uint64_t wave = std::uint64_t{device_.model.sm_count} * device_.threads_per_sm;
  const std::uint64_t threads =
      std::clamp<std::uint64_t>(items, std::min<std::uint64_t>(canary_bytes, wave), wave);
  return {static_cast<std::uint32_t>(threads / buffer_kernel_threads), buffer_kernel_threads};
}

CUfunction Context::function(const void* kernel) {
  CUfunction& function = functions_[kernel];
  if (function == nullptr) {
    check(cudaGetFuncBySymbol(&function, kernel), "load the worker's kernels");
  }
  return function;
}

}  // namespace gridtune::worker
