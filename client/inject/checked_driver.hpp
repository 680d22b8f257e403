// The driver's functions, with the types that cuda.h gives them.
#pragma once

#include <cuda.h>

#include "client/cuda/driver_call.hpp"
#include "client/model/error.hpp"

namespace gridtune::recorder {

/// Whether this thread's calls to the driver are the recorder's own, and not the program's.
inline thread_local bool is_inside = false;

template <class Function, class... Arguments>
CUresult call_driver(void* function, Arguments... arguments) {
  return function != nullptr ? reinterpret_cast<Function>(function)(arguments...)
                             : CUDA_ERROR_NOT_FOUND;
}

inline void require(CUresult result, const char* action) {
  if (result != CUDA_SUCCESS) {
    throw Error("cannot {}: {}", action, driver_api::error_text(result));
  }
}

}  // namespace gridtune::recorder

// cuda.h turns a name into its current version, such as cuMemcpyDtoH_v2, before it is quoted.
#define GRIDTUNE_QUOTED(name) #name
#define GRIDTUNE_DRIVER(name, ...)                    \
  ::gridtune::recorder::call_driver<decltype(&name)>( \
      ::gridtune::driver_api::find(GRIDTUNE_QUOTED(name)) __VA_OPT__(, ) __VA_ARGS__)
