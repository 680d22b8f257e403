// c = a * b for row-major matrices: a is m x k, b is k x n, and c is m x n.
//
// A block of BLOCK_X x BLOCK_Y threads computes one tile of c, and each thread keeps ROWS x COLUMNS
// of its sums in registers. Slices of a and b, DEPTH deep, pass through shared memory.

// gridtune sets these, from matmul.toml.
#define BLOCK_X 16
#define BLOCK_Y 16
#define ROWS 1
#define COLUMNS 1
#define DEPTH 16

constexpr int threads = BLOCK_X * BLOCK_Y;
constexpr int tile_width = BLOCK_X * COLUMNS;
constexpr int tile_height = BLOCK_Y * ROWS;

// Zero outside the matrix, so that a ragged tile needs no other guard.
__device__ float element(const float* __restrict__ matrix, int row, int column, int rows,
                         int columns) {
  return row < rows && column < columns ? matrix[static_cast<size_t>(row) * columns + column]
                                        : 0.0f;
}

__global__ void __launch_bounds__(threads)
    matmul(const float* __restrict__ a, const float* __restrict__ b, float* __restrict__ c, int m,
           int n, int k) {
  __shared__ float a_slice[tile_height][DEPTH + 1];
  __shared__ float b_slice[DEPTH][tile_width];
  const int x = static_cast<int>(threadIdx.x);
  const int y = static_cast<int>(threadIdx.y);
  const int thread = y * BLOCK_X + x;
  const int top = static_cast<int>(blockIdx.y) * tile_height;
  const int left = static_cast<int>(blockIdx.x) * tile_width;

  float sums[ROWS][COLUMNS] = {};
  for (int start = 0; start < k; start += DEPTH) {
    for (int i = thread; i < tile_height * DEPTH; i += threads) {
      a_slice[i / DEPTH][i % DEPTH] = element(a, top + i / DEPTH, start + i % DEPTH, m, k);
    }
    for (int i = thread; i < DEPTH * tile_width; i += threads) {
      b_slice[i / tile_width][i % tile_width] =
          element(b, start + i / tile_width, left + i % tile_width, k, n);
    }
    __syncthreads();
#pragma unroll
    for (int depth = 0; depth < DEPTH; ++depth) {
#pragma unroll
      for (int i = 0; i < ROWS * COLUMNS; ++i) {
        sums[i / COLUMNS][i % COLUMNS] +=
            a_slice[y + i / COLUMNS * BLOCK_Y][depth] * b_slice[depth][x + i % COLUMNS * BLOCK_X];
      }
    }
    __syncthreads();
  }

#pragma unroll
  for (int i = 0; i < ROWS * COLUMNS; ++i) {
    const int row = top + y + i / COLUMNS * BLOCK_Y;
    const int column = left + x + i % COLUMNS * BLOCK_X;
    if (row < m && column < n) {
      c[static_cast<size_t>(row) * n + column] = sums[i / COLUMNS][i % COLUMNS];
    }
  }
}
