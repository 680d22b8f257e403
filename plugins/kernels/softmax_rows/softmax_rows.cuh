// The softmax of each row of a matrix, a warp per row. The size is rows x columns.
#pragma once

#include <gridtune/contract.hpp>

/// Combines a value from each lane of a whole warp, and gives the result to all of them.
template <class Combine>
__device__ __forceinline__ float softmax_across_warp(float value, Combine combine) {
  for (int offset = 16; offset > 0; offset /= 2) {
    value = combine(value, __shfl_xor_sync(0xffffffff, value, offset));
  }
  return value;
}

__global__ void softmax_rows(const float* __restrict__ logits, float* __restrict__ probabilities,
                             int rows, int columns) {
  const unsigned lane = threadIdx.x % 32;
  const unsigned width = columns;
  const unsigned warps = blockDim.x / 32;
  const int first = static_cast<int>(blockIdx.x * warps + threadIdx.x / 32);
  for (int row = first; row < rows; row += static_cast<int>(gridDim.x * warps)) {
    const float* x = logits + static_cast<size_t>(row) * width;
    float* y = probabilities + static_cast<size_t>(row) * width;

    float largest = x[0];
    for (unsigned i = lane; i < width; i += 32) {
      largest = fmaxf(largest, x[i]);
    }
    largest = softmax_across_warp(largest, [](float a, float b) { return fmaxf(a, b); });

    float sum = 0;
    for (unsigned i = lane; i < width; i += 32) {
      sum += __expf(x[i] - largest);
    }
    const float scale = 1.f / softmax_across_warp(sum, [](float a, float b) { return a + b; });

    for (unsigned i = lane; i < width; i += 32) {
      y[i] = __expf(x[i] - largest) * scale;
    }
  }
}

inline constexpr auto softmax_rows_contract =
    gridtune::contract("softmax_rows")
        .work(gridtune::per_warp().grid_stride(), gridtune::unmapped().at_least(1))
        .index(gridtune::Index::int32);
