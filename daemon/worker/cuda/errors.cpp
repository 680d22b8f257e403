#include "daemon/worker/cuda/errors.hpp"

#include "daemon/worker/kernels/failure.hpp"

namespace gridtune::worker {
namespace {

/// The runtime and the driver number their errors alike.
[[noreturn]] void fail(int code, std::string_view text, std::string_view action) {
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

void check(CUresult result, std::string_view action) {
  if (result != CUDA_SUCCESS) {
    fail(result, driver_api::error_text(result), action);
  }
}

void check(cudaError_t result, std::string_view action) {
  if (result != cudaSuccess) {
    fail(result, cudaGetErrorString(result), action);
  }
}

void check_launch(CUresult result) {
  if (result == CUDA_ERROR_INVALID_VALUE || result == CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES ||
      result == CUDA_ERROR_INVALID_CLUSTER_SIZE) {
    throw Rejection("the driver refused the launch: {}", driver_api::error_text(result));
  }
  check(result, "launch a kernel");
}

}  // namespace gridtune::worker
