// What the ordinary kernels share.
#pragma once

#include <cooperative_groups.h>
#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <cassert>
#include <cstdint>
namespace cg = cooperative_groups;
#define GX (blockIdx.x * blockDim.x + threadIdx.x)
#define GY (blockIdx.y * blockDim.y + threadIdx.y)
#define GZ (blockIdx.z * blockDim.z + threadIdx.z)
#define TX (gridDim.x * blockDim.x)
#define TY (gridDim.y * blockDim.y)
#define TZ (gridDim.z * blockDim.z)
#define WIDE_GX (int64_t(blockIdx.x) * blockDim.x + threadIdx.x)
#define WIDE_TX (int64_t(gridDim.x) * blockDim.x)
#define ROLLED _Pragma("unroll 1")
#define UNROLL _Pragma("unroll")
#define EACH(i) for (int i = GX; i < n; i += TX)
#define GUARD(i) \
  int i = GX;    \
  if (i >= n)    \
  return
#define TWIN_LOOP(i)      \
  int64_t wide = WIDE_GX; \
  for (int i = wide; wide < n; wide += blockDim.x * gridDim.x, i = wide)
#define LANE (threadIdx.x % 32)
#define CALLED __device__ __noinline__
struct Shape {
  int rank, sizes[4], strides[4];
};
struct View {
  float* data;
  int64_t count, step;
};
struct Divider {
  unsigned d, m, s;
  __device__ unsigned of(unsigned v) const { return (__umulhi(v, m) + v) >> s; }
};
struct alignas(16) Packed {
  __nv_bfloat16 v[8];
};
struct Scale {
  float a;
  __device__ float operator()(float v) const { return a * v; }
};
__constant__ float taps[16];
__constant__ int constant_count;
CALLED float squash(float v) { return v / (1 + fabsf(v)); }
CALLED int global_index() { return GX; }
CALLED void split(float v, float* a, float* b) {
  *a = floorf(v);
  *b = v - *a;
}
template <class F>
__device__ void for_each(int n, F f) {
  EACH(i) f(i);
}
__device__ inline float warp_sum(float v) {
  for (int d = 16; d; d /= 2) {
    v += __shfl_xor_sync(~0u, v, d);
  }
  return v;
}
__device__ inline float warp_max(float v) {
  for (int d = 16; d; d /= 2) {
    v = fmaxf(v, __shfl_down_sync(~0u, v, d));
  }
  return __shfl_sync(~0u, v, 0);
}
__device__ inline void cas_max(float* p, float v) {
  int o = *(int*)p, a;
  do {
    a = o;
    o = atomicCAS((int*)p, a, __float_as_int(fmaxf(v, __int_as_float(a))));
  } while (a != o);
}
__device__ inline void cas_add(double* p, double v) {
  auto q = (unsigned long long*)p;
  unsigned long long o = *q, a;
  do {
    a = o;
    o = atomicCAS(q, a, __double_as_longlong(v + __longlong_as_double(a)));
  } while (a != o);
}
