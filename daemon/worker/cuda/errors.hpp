// Turns the errors of the CUDA driver and runtime into exceptions, and owns the runtime's handles.
#pragma once

#include <cuda.h>
#include <cuda_runtime_api.h>

#include <memory>
#include <string_view>
#include <type_traits>

#include "client/cuda/driver_api.hpp"

namespace gridtune::worker {

/// Throws a `RequestFailure` of the fitting kind. `action` follows "cannot": "create a stream".
void check(CUresult result, std::string_view action);
void check(cudaError_t result, std::string_view action);

/// Like `check`, but a launch that the driver turns down is a `Rejection`.
void check_launch(CUresult result);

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
