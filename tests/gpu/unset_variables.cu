// Kernels whose output is plausible whether or not their variables are set.
#include <gridtune/device.cuh>
#include <gridtune/plugin.hpp>

namespace {

__constant__ float offset;

__global__ void shift(const float* x, float* y, size_t n) {
  for (const size_t i : gridtune::grid_stride(n)) {
    y[i] = x[i] + offset;
  }
}

}  // namespace

__device__ float table[2];

__global__ void copy(const float* x, float* y, size_t n) {
  for (const size_t i : gridtune::grid_stride(n)) {
    y[i] = x[i];
  }
}

__global__ void add_table(float* y) { y[threadIdx.x] += table[threadIdx.x]; }

enum class Also { nothing, set_zero, copy_to_symbol, finish };

GRIDTUNE_PLUGIN(plugin) {
  const auto add = [&](const char* name, decltype(&copy) function, Also also) {
    plugin.kernel(function, gridtune::contract(name).grid_stride())
        .sizes(4096, 4096)
        .arguments([also](gridtune::Size n) {
          auto x = in<float>(n.x);
          auto y = out<float>(n.x);
          if (also == Also::set_zero) {
            constant(offset, 0.F);
          } else if (const float one = 1; also == Also::copy_to_symbol) {
            cudaMemcpyToSymbol(offset, &one, sizeof one);
          } else if (also == Also::finish) {
            finish(add_table, {1, 2}, y);
          }
          return std::tuple{x, y, n.x};
        });
  };
  add("unset", shift, Also::nothing);
  add("set_to_zero", shift, Also::set_zero);
  add("set_by_cuda", shift, Also::copy_to_symbol);
  add("unrelated", copy, Also::nothing);
  add("unset_in_finish", copy, Also::finish);
}
