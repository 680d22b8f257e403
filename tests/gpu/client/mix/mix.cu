// Served to the tests of streams and types, in C++ and in Python.
#include <cuda_bf16.h>

__constant__ float offset;

__global__ void mix(const float* x, const __nv_bfloat16* weights, float* y, __nv_bfloat16 scale,
                    int n) {
  const int i = static_cast<int>((blockIdx.x * blockDim.x) + threadIdx.x);
  if (i < n) {
    y[i] = (__bfloat162float(scale) * x[i]) + __bfloat162float(weights[i]) + offset;
  }
}
