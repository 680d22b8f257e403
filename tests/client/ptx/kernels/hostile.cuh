// What the hostile kernels share. Where a comment on one says "total k", it has no race in a launch
// of k threads.
#pragma once

#include <cassert>
#include <cstdint>
#define GX (blockIdx.x * blockDim.x + threadIdx.x)
#define GY (blockIdx.y * blockDim.y + threadIdx.y)
#define TX (gridDim.x * blockDim.x)
#define TY (gridDim.y * blockDim.y)
#define ROLLED _Pragma("unroll 1")
#define EACH(i) for (int i = GX; i < n; i += TX)
#define LOOP(i) ROLLED EACH(i)
#define LANE (threadIdx.x % 32)
#define WARP (blockIdx.x * (blockDim.x / 32) + threadIdx.x / 32)
#define WARPS (gridDim.x * (blockDim.x / 32))
#define CALLED __device__ __noinline__
struct Pair {
  int a, b;
};
struct Table {
  int v[6];
};
__device__ int device_state;
CALLED int thread_in_block() { return threadIdx.x; }
CALLED int pick(Table t, int j) { return t.v[j]; }
CALLED Pair both_indices() { return {int(GX), int(threadIdx.x)}; }
CALLED void put_thread(int* p) { *p = threadIdx.x; }
CALLED void put(int* p, int v) { *p = v; }
CALLED void put_two(int* p, int v) {
  p[0] = v;
  p[1] = v + 1;
}
CALLED int bump(int* p) { return ++*p; }
CALLED void poll(int* flag, int* seen) { *seen = atomicAdd(flag, 0); }
CALLED void leave_if(bool c) {
  if (c) {
    asm volatile("exit;");
  }
}
CALLED int count_down(int d) { return d ? count_down(d - 1) * 3 + count_down(d / 2) : threadIdx.x; }
CALLED int from_lane_1(int v) { return __shfl_sync(~0u, v, 1); }
CALLED void offer(int v) { __shfl_sync(~0u, v, 1); }
__device__ inline float fetch(const float* p) {
  float v;
  asm volatile("ld.f32 %0, [%1];" : "=f"(v) : "l"(p) : "memory");
  return v;
}
template <class T>
__device__ inline T* aligned(T* p) {
  return (T*)((uintptr_t)p & ~uintptr_t(15));
}
/// The compiler cannot see through these two.
__device__ inline int hide(int a) {
  int r;
  asm("mov.s32 %0, %1;" : "=r"(r) : "r"(a));
  return r;
}
CALLED int choose(int c, int a, int b) {
  int r;
  asm("{.reg .pred p; setp.ne.s32 p, %1, 0; selp.s32 %0, %2, %3, p;}"
      : "=r"(r)
      : "r"(c), "r"(a), "r"(b));
  return r;
}
