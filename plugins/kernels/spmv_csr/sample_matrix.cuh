// The pattern of the square matrix that spmv_csr is tuned on: a band, with rows of 1 to 15 entries.
#pragma once

#include <gridtune/device.cuh>

/// The mean length of a row. The matrix has exactly `rows` times as many entries.
inline constexpr int sample_row_length = 8;
/// A row's columns lie in a window this wide, as they do in a mesh with a good numbering.
inline constexpr unsigned sample_band = 1024;

__device__ inline unsigned sample_scatter(unsigned n) {
  n *= 2654435761U;
  return ((n ^ (n >> 15)) * 2654435761U) >> 8;
}

/// Shifting each start on its own makes the rows uneven with no need for a prefix sum.
__device__ inline int sample_row_start(int row, int rows) {
  const unsigned shift = row == 0 || row == rows ? 0 : sample_scatter(row) % sample_row_length;
  return row * sample_row_length + static_cast<int>(shift);
}

__global__ void build_sample_matrix(int* row_starts, int* columns, int rows) {
  for (const int row : gridtune::grid_stride(rows)) {
    const int start = sample_row_start(row, rows);
    const int end = sample_row_start(row + 1, rows);
    if (row == 0) {
      row_starts[0] = start;
    }
    row_starts[row + 1] = end;
    const unsigned gap = sample_band / (end - start);
    for (int k = start; k < end; ++k) {
      columns[k] = static_cast<int>((row + (k - start) * gap + sample_scatter(k) % gap) % rows);
    }
  }
}
