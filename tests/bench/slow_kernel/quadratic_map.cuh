// The benchmark's long kernel: it iterates x = x * x + c, which stays bounded for c in [-2, 0].
#pragma once

#include <gridtune/contract.hpp>
#include <gridtune/device.cuh>

/// At 2^22 elements this is 4e11 multiply-adds, more than an H100 can do in 10 ms.
inline constexpr int quadratic_map_steps = 100'000;

__global__ void quadratic_map(const float* __restrict__ parameters, float* __restrict__ ends,
                              size_t n) {
  for (const size_t i : gridtune::grid_stride(n)) {
    const float c = parameters[i];
    float x = 0;
    for (int step = 0; step < quadratic_map_steps; ++step) {
      x = fmaf(x, x, c);
    }
    ends[i] = x;
  }
}

inline constexpr auto quadratic_map_contract = gridtune::contract("quadratic_map").grid_stride();
