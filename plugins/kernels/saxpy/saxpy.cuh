// y = a * x + y, in place.
#pragma once

#include <gridtune/contract.hpp>
#include <gridtune/device.cuh>

__global__ void saxpy(float a, const float* __restrict__ x, float* __restrict__ y, size_t n) {
  for (const size_t i : gridtune::grid_stride(n)) {
    y[i] = a * x[i] + y[i];
  }
}

inline constexpr auto saxpy_contract = gridtune::contract("saxpy").grid_stride();
