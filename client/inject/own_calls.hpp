// The recorder's own calls to the driver, as opposed to the recorded program's.
#pragma once

#include <cuda.h>

#include "client/cuda/driver_api.hpp"
#include "client/model/error.hpp"

namespace gridtune::recorder {

/// Set while this thread runs the recorder, so that its calls are not taken for the program's.
inline thread_local bool is_in_recorder = false;

inline void require(CUresult result, const char* action) {
  if (result != CUDA_SUCCESS) {
    throw Error("cannot {}: {}", action, driver_api::error_text(result));
  }
}

}  // namespace gridtune::recorder
