// Kernels whose freedom depends on the arguments of a launch.
#define INDEX (blockIdx.x * blockDim.x + threadIdx.x)
#define TOTAL (gridDim.x * blockDim.x)

// Proved: any_block bounds_guard
// Not proved: any_grid
extern "C" __global__ void in_chunks(float* y, int start, int n) {
  if (const int i = start + INDEX; i < n) {
    y[i] = 1;
  }
}

// Proved: any_block bounds_guard
extern "C" __global__ void in_fours(float* y, int n, int /*unused*/) {
  if (const int i = 4 * INDEX; i < n) {
    y[i] = 1;
  }
}

// Proved: any_block
// Not proved: bounds_guard
extern "C" __global__ void unguarded(float* y, int /*unused*/, int /*unused*/) { y[INDEX] = 1; }

// Proved: any_block bounds_guard any_grid
extern "C" __global__ void strided(float* y, int n, int /*unused*/) {
  for (int i = INDEX; i < n; i += TOTAL) {
    y[i] = 1;
  }
}

// The first offset is an int, which overflows only on a large grid.
// Proved: any_grid
extern "C" __global__ void strided_rows(float* y, int n, int pitch) {
  int i = INDEX;
  float* row = y + i * pitch;
#pragma unroll 1
  for (; i < n; i += TOTAL, row += static_cast<long>(static_cast<int>(TOTAL)) * pitch) {
    *row = 1;
  }
}

// With a negative start, the first threads skip all of their items.
// Proved: any_grid
extern "C" __global__ void strided_from(float* y, unsigned start, unsigned n) {
  for (unsigned i = INDEX + start; i < n; i += TOTAL) {
    y[i] = 1;
  }
}

// Proved: warp x_guard
// Not proved: any_block
extern "C" __global__ void row_for_each_warp(float* y, int rows, int /*unused*/) {
  if (const int row = INDEX / 32; row < rows) {
    y[INDEX] = __shfl_xor_sync(~0U, y[INDEX], 1);
  }
}

// Proved: thread_within_block x_grid
// Not proved: any_block
extern "C" __global__ void row_for_each_block(float* y, int width, int /*unused*/) {
  for (int i = threadIdx.x; i < width; i += blockDim.x) {
    y[blockIdx.x * width + i] = 1;
  }
}

// Proved: x_guard
// Not proved: any_block
extern "C" __global__ void row_for_each_grid_row(float* y, int width, int /*unused*/) {
  if (const int i = INDEX; i < width) {
    y[blockIdx.y * width + i] = 1;
  }
}

// Not proved: x_block
extern "C" __global__ void with_shared_memory(float* y, int /*unused*/, int /*unused*/) {
  __shared__ float tile[128];
  tile[threadIdx.x] = y[INDEX];
  __syncthreads();
  y[INDEX] = tile[127 - threadIdx.x];
}

// Not proved: x_block
extern "C" __global__ void by_block(float* y, int first, int end) {
  y[blockIdx.x] = static_cast<float>(threadIdx.x + first + end);
}
