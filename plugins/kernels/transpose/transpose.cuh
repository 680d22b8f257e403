// Transposes a row-major matrix of width x height. A block of any shape moves one tile through
// shared memory, so that both its reads and its writes run along rows.
#pragma once

#include <gridtune/contract.hpp>

inline constexpr unsigned transpose_tile = 32;

__global__ void transpose(const float* __restrict__ matrix, float* __restrict__ transposed,
                          unsigned width, unsigned height) {
  // The extra column puts the elements of each column in different banks.
  __shared__ float tile[transpose_tile][transpose_tile + 1];
  const unsigned left = blockIdx.x * transpose_tile;
  const unsigned top = blockIdx.y * transpose_tile;
  const unsigned columns = min(transpose_tile, width - left);
  const unsigned rows = min(transpose_tile, height - top);

  for (unsigned x = threadIdx.x; x < columns; x += blockDim.x) {
#pragma unroll 4
    for (unsigned y = threadIdx.y; y < rows; y += blockDim.y) {
      tile[y][x] = matrix[size_t{top + y} * width + left + x];
    }
  }
  __syncthreads();

  for (unsigned y = threadIdx.x; y < rows; y += blockDim.x) {
#pragma unroll 4
    for (unsigned x = threadIdx.y; x < columns; x += blockDim.y) {
      transposed[size_t{left + x} * height + top + y] = tile[y][x];
    }
  }
}

inline constexpr auto transpose_contract =
    gridtune::contract("transpose")
        .work(gridtune::per_block(transpose_tile), gridtune::per_block(transpose_tile))
        .block_x(1, transpose_tile)
        .block_y(1, transpose_tile)
        .index(gridtune::Index::uint32)
        .default_block({32, 8});
