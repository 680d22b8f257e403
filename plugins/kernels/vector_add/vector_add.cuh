// c = a + b, with a thread per element. There is no loop, so the grid must be exact.
#pragma once

#include <gridtune/contract.hpp>
#include <gridtune/device.cuh>

__global__ void vector_add(const float* __restrict__ a, const float* __restrict__ b,
                           float* __restrict__ c, size_t n) {
  if (const auto i = gridtune::global_index(); gridtune::in_bounds(i, n)) {
    c[i] = a[i] + b[i];
  }
}

inline constexpr auto vector_add_contract = gridtune::contract("vector_add");
