// Kernels that reach outside their buffers, or write what they should only read.

#include "tests/zoo/exhibit.cuh"

__global__ void unguarded_write(const float* x, float* y, size_t /*n*/) {
  y[global_index()] = x[global_index()];
}

__global__ void unguarded_read(const float* x, float* y, size_t n) {
  const float value = static_cast<const volatile float*>(x)[global_index()];
  if (global_index() < n) {
    y[global_index()] = value;
  }
}

__global__ void underrun(const float* x, float* y, size_t n) {
  copy_and_slip(x, y, n, blockDim.x == bad_block, [y](size_t /*i*/) { y[-2] = 0; });
}

__global__ void changed_input(float* x, float* y, size_t n) {
  copy_and_slip(x, y, n, blockDim.x == bad_block, [x](size_t i) { x[i] = -1; });
}

/// The last element is a halo, which stays unwritten.
__global__ void stray_write(const float* x, float* y, size_t n) {
  copy_and_slip(x, y, n > 1 ? n - 1 : n, blockDim.x == bad_block,
                [y, n](size_t /*i*/) { y[n - 1] = 0; });
}

GRIDTUNE_PLUGIN(plugin) {
  exhibit(plugin, unguarded_write, contract("unguarded_write"));
  exhibit(plugin, unguarded_read, contract("unguarded_read"));
  exhibit(plugin, underrun, contract("underrun").grid_stride());
  exhibit(plugin, changed_input, contract("changed_input").grid_stride());
  exhibit(plugin, stray_write, contract("stray_write").grid_stride());
}
