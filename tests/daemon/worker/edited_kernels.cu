// Built with and without the macros below, as if someone had edited it. KERNEL_EDIT changes every
// kernel but the untouched ones, each in its own way. DATA_EDIT changes a variable, and the
// host's check.
#include "tests/daemon/worker/edited_kernels.hpp"

#ifndef KERNEL_EDIT
#define KERNEL_EDIT 0
#endif
#ifndef DATA_EDIT
#define DATA_EDIT 0
#endif

#if KERNEL_EDIT
__global__ void newcomer(float* x, int n) { x[threadIdx.x] = n > 2 ? x[n] / x[1] : 7; }
#endif

// With internal linkage, host and device symbols differ, and both depend on the file's path.
namespace {

__device__ __noinline__ float square(float x) { return x * x; }
__device__ __noinline__ float cube(float x) { return x * x * x + KERNEL_EDIT; }

template <int Offset>
__global__ void untouched_instance(float* x, int n) {
  __shared__ float tile[32];
  for (int i = static_cast<int>(threadIdx.x); i < n; i += static_cast<int>(blockDim.x)) {
    tile[i % 32] = square(x[i]);
    x[i] = tile[Offset];
  }
}

__global__ void calls_edited_function(float* x, int) { x[0] = cube(x[0]); }

}  // namespace

static __global__ void untouched_static(float* x, int n) { x[threadIdx.x] = static_cast<float>(n); }

extern "C" __global__ void stride_loop(float* x, int n) {
  for (int i = static_cast<int>(threadIdx.x); i < n; i += static_cast<int>(blockDim.x)) {
    x[i] += 1;
    if (KERNEL_EDIT) {
      break;
    }
  }
}

// Most fixtures have machine code for sm_80, and PTX for sm_90.
__global__ void only_on_hopper(float* x, int) {
#if __CUDA_ARCH__ >= 900
  x[1] += KERNEL_EDIT + 1;
#endif
  x[0] += 1;
}

__global__ void __launch_bounds__(512 >> KERNEL_EDIT) bounds(float* x, int) { x[0] = 1; }

#if KERNEL_EDIT && __CUDA_ARCH__ >= 900
#define CLUSTER __cluster_dims__(2, 1, 1)
#else
#define CLUSTER
#endif
__global__ void CLUSTER cluster(float* x, int) { x[0] = 2; }

__global__ void shared_size(float* x, int n) {
  __shared__ float tile[32 << KERNEL_EDIT];
  tile[threadIdx.x] = x[0];
  x[1] = tile[n];
}

__constant__ float weights[2] = {1, 2 + (DATA_EDIT == 1)};
__device__ float offsets[2] = {3, 4 + (DATA_EDIT == 2)};

__global__ void reads_variables(float* x, int n) { x[0] = weights[n] + offsets[n]; }

#ifdef __CUDACC_RDC__
__global__ void calls_other_object(float* x, int) { x[0] = in_other_object(x[0]); }
__global__ void calls_pointer(float* x, int) { x[0] = (*reinterpret_cast<Callback*>(x))(x[2]); }
#endif

std::vector<NamedKernel> edited_kernels() {
  return {
      {"untouched_instance", untouched_instance<5>},
      {"untouched_static", untouched_static},
      {"calls_edited_function", calls_edited_function},
      {"stride_loop", stride_loop},
      {"only_on_hopper", only_on_hopper},
      {"bounds", bounds},
      {"cluster", cluster},
      {"shared_size", shared_size},
      {"reads_variables", reads_variables},
#ifdef __CUDACC_RDC__
      {"calls_other_object", calls_other_object},
      {"calls_pointer", calls_pointer},
#endif
  };
}

bool is_right(float value) { return value < 100 + DATA_EDIT; }
