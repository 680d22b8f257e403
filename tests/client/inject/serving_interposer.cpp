// Another tool in LD_PRELOAD. It prints the block of each launch that passes through it.
#include <cuda.h>
#include <dlfcn.h>

#include <cstdio>

CUresult cuLaunchKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                        unsigned x, unsigned y, unsigned z, unsigned shared_bytes, CUstream stream,
                        void** pointers, void** extra) {
  auto* const next =
      reinterpret_cast<decltype(cuLaunchKernel)*>(::dlsym(RTLD_NEXT, "cuLaunchKernel"));
  if (next == cuLaunchKernel) {
    return CUDA_ERROR_UNKNOWN;
  }
  std::printf("tool %u\n", x);
  return next(function, grid_x, grid_y, grid_z, x, y, z, shared_bytes, stream, pointers, extra);
}
