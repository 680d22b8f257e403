// A seven-point stencil over a grid of nx x ny x nz. The outermost layer of `next` is not written.
#pragma once

#include <gridtune/contract.hpp>
#include <gridtune/device.cuh>

/// The centre's weight, then those of its two neighbours along x, along y and along z.
__constant__ float stencil3d_weights[4];

__global__ void stencil3d(const float* __restrict__ field, float* __restrict__ next, int nx, int ny,
                          int nz) {
  const int x = gridtune::global_index<int, gridtune::Along::x>();
  const int y = gridtune::global_index<int, gridtune::Along::y>();
  const int z = gridtune::global_index<int, gridtune::Along::z>();
  if (x < 1 || x >= nx - 1 || y < 1 || y >= ny - 1 || z < 1 || z >= nz - 1) {
    return;
  }
  const size_t row = nx;
  const size_t plane = row * ny;
  const size_t i = z * plane + y * row + x;
  next[i] = stencil3d_weights[0] * field[i] + stencil3d_weights[1] * (field[i - 1] + field[i + 1]) +
            stencil3d_weights[2] * (field[i - row] + field[i + row]) +
            stencil3d_weights[3] * (field[i - plane] + field[i + plane]);
}

inline constexpr auto stencil3d_contract =
    gridtune::contract("stencil3d")
        .work(gridtune::per_thread().at_least(3), gridtune::per_thread().at_least(3),
              gridtune::per_thread().at_least(3))
        .index(gridtune::Index::int32)
        .default_block({32, 4, 2});
