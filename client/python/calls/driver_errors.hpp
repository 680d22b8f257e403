#pragma once

#include <cuda.h>

#include "client/cuda/driver.hpp"
#include "client/cuda/driver_api.hpp"
#include "client/model/error.hpp"

namespace gridtune::calls {

inline void require(CUresult result, const char* action) {
  if (result != CUDA_SUCCESS) {
    throw Error("cannot {}: {}", action, driver_api::error_text(result));
  }
}

inline Gpu required_gpu() {
  auto gpu = current_gpu();
  return gpu ? std::move(*gpu) : throw Error("{}", list_gpus().problem);
}

}  // namespace gridtune::calls
