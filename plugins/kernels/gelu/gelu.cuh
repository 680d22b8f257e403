// The GELU activation of half-precision values, computed in single precision.
#pragma once

#include <cuda_fp16.h>

#include <gridtune/contract.hpp>
#include <gridtune/device.cuh>

__global__ void gelu(const __half* __restrict__ x, __half* __restrict__ y, size_t n) {
  constexpr float inverse_sqrt2 = 0.70710678f;
  for (const size_t i : gridtune::grid_stride(n)) {
    const float value = __half2float(x[i]);
    y[i] = __float2half(0.5f * value * (1.f + erff(value * inverse_sqrt2)));
  }
}

inline constexpr auto gelu_contract = gridtune::contract("gelu").grid_stride();
