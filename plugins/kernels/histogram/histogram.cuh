// Adds the counts of byte values to 256 bins. Each block counts in shared memory first.
#pragma once

#include <gridtune/contract.hpp>
#include <gridtune/device.cuh>

inline constexpr unsigned histogram_bins = 256;

__global__ void histogram(const unsigned char* __restrict__ values, unsigned* __restrict__ bins,
                          size_t n) {
  __shared__ unsigned counts[histogram_bins];
  for (unsigned bin = threadIdx.x; bin < histogram_bins; bin += blockDim.x) {
    counts[bin] = 0;
  }
  __syncthreads();

  for (const size_t i : gridtune::grid_stride(n)) {
    atomicAdd(&counts[values[i]], 1U);
  }
  __syncthreads();

  for (unsigned bin = threadIdx.x; bin < histogram_bins; bin += blockDim.x) {
    if (counts[bin] != 0) {
      atomicAdd(&bins[bin], counts[bin]);
    }
  }
}

inline constexpr auto histogram_contract = gridtune::contract("histogram").grid_stride();
