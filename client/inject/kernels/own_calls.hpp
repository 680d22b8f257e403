// gridtune's own calls to the driver, as opposed to the program's.
#pragma once

#include <cuda.h>

#include "client/cuda/driver_api.hpp"
#include "client/model/error.hpp"

namespace gridtune::inject {

/// Set while this thread runs the recorder, so that its calls are not taken for the program's.
inline thread_local bool is_in_recorder = false;

/// Set while this thread loads rewritten code, whose kernel has the name of one of the program's.
inline thread_local bool is_loading_a_rewrite = false;

inline void require(CUresult result, const char* action) {
  if (result != CUDA_SUCCESS) {
    throw Error("cannot {}: {}", action, driver_api::error_text(result));
  }
}

/// Unlike its address, no later context has this.
inline unsigned long long current_context_id() {
  unsigned long long id = 0;
  GRIDTUNE_DRIVER(cuCtxGetId, nullptr, &id);
  return id;
}

inline bool has_closed_a_graph(CUresult of_its_end) {
  return of_its_end == CUDA_SUCCESS || of_its_end == CUDA_ERROR_STREAM_CAPTURE_INVALIDATED ||
         of_its_end == CUDA_ERROR_STREAM_CAPTURE_UNJOINED;
}

/// While it lasts, this thread's calls do not spoil a graph that another thread is capturing.
class BesideGraphCaptures {
 public:
  BesideGraphCaptures() { GRIDTUNE_DRIVER(cuThreadExchangeStreamCaptureMode, &mode_); }
  BesideGraphCaptures(const BesideGraphCaptures&) = delete;
  BesideGraphCaptures& operator=(const BesideGraphCaptures&) = delete;
  ~BesideGraphCaptures() { GRIDTUNE_DRIVER(cuThreadExchangeStreamCaptureMode, &mode_); }

 private:
  CUstreamCaptureMode mode_ = CU_STREAM_CAPTURE_MODE_RELAXED;
};

}  // namespace gridtune::inject
