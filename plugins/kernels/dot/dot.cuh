// Adds the dot product of x and y to *sum, with one atomic per block.
#pragma once

#include <gridtune/contract.hpp>
#include <gridtune/device.cuh>

/// The sum over a whole warp, in its first lane.
__device__ __forceinline__ float dot_warp_sum(float value) {
  for (int offset = 16; offset > 0; offset /= 2) {
    value += __shfl_down_sync(0xffffffff, value, offset);
  }
  return value;
}

__global__ void dot(const float* __restrict__ x, const float* __restrict__ y,
                    float* __restrict__ sum, size_t n) {
  __shared__ float warp_sums[32];
  const unsigned lane = threadIdx.x % 32;
  const unsigned warp = threadIdx.x / 32;

  float partial = 0;
  for (const size_t i : gridtune::grid_stride(n)) {
    partial += x[i] * y[i];
  }
  partial = dot_warp_sum(partial);
  if (lane == 0) {
    warp_sums[warp] = partial;
  }
  __syncthreads();

  if (warp == 0) {
    partial = dot_warp_sum(lane < blockDim.x / 32 ? warp_sums[lane] : 0.f);
    if (lane == 0) {
      atomicAdd(sum, partial);
    }
  }
}

inline constexpr auto dot_contract = gridtune::contract("dot").grid_stride().whole_warps();
