#pragma once

#include <gridtune/contract.hpp>

// Adds to *count the number of values above the threshold.
__global__ void count_above(const float* values, float threshold, unsigned* count, size_t n) {
  const size_t stride = size_t{gridDim.x} * blockDim.x;
  unsigned found = 0;
  for (size_t i = size_t{blockIdx.x} * blockDim.x + threadIdx.x; i < n; i += stride) {
    found += values[i] > threshold;
  }
  for (int offset = 16; offset > 0; offset /= 2) {
    found += __shfl_down_sync(0xffffffff, found, offset);
  }
  if (threadIdx.x % 32 == 0) {
    atomicAdd(count, found);
  }
}

inline constexpr auto count_above_contract =
    gridtune::contract("count_above").grid_stride().whole_warps();
