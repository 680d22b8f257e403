// y = A x for a sparse matrix with short rows, a thread per row. The size is the number of rows.
#pragma once

#include <gridtune/contract.hpp>
#include <gridtune/device.cuh>

struct CsrMatrix {
  const int* row_starts;  ///< rows + 1 offsets into `columns` and `values`
  const int* columns;
  const float* values;
  int rows;
};

__global__ void spmv_csr(CsrMatrix a, const float* __restrict__ x, float* __restrict__ y) {
  for (const int row : gridtune::grid_stride(a.rows)) {
    const int end = a.row_starts[row + 1];
    float sum = 0;
    for (int k = a.row_starts[row]; k < end; ++k) {
      sum += a.values[k] * x[a.columns[k]];
    }
    y[row] = sum;
  }
}

inline constexpr auto spmv_csr_contract =
    gridtune::contract("spmv_csr").grid_stride().index(gridtune::Index::int32);
