// Kernels whose code contradicts their contracts, and others that only seem to.
#include <gridtune/plugin.hpp>

__global__ void guarded(float* y, unsigned n, unsigned /*stride*/) {
  if (const unsigned i = (blockIdx.x * blockDim.x) + threadIdx.x; i < n) {
    y[i] = 1;
  }
}

__global__ void given_stride(float* y, unsigned n, unsigned stride) {
  for (unsigned i = (blockIdx.x * blockDim.x) + threadIdx.x; i < n; i += stride) {
    y[i] = 1;
  }
}

__global__ void literal_block(float* y, unsigned n, unsigned /*stride*/) {
  if (const unsigned i = (blockIdx.x * 256) + threadIdx.x; i < n) {
    y[i] = 1;
  }
}

GRIDTUNE_PLUGIN(plugin) {
  const auto add = [&](auto* function, const gridtune::Contract& contract, bool passes_stride) {
    plugin.kernel(function, contract)
        .arguments([=](gridtune::Size n, const gridtune::Launch& launch) {
          return std::tuple{out<float>(n.x), n.x,
                            passes_stride ? launch.grid.x * launch.block.x : 4096};
        });
  };
  add(guarded, gridtune::contract("guarded"), false);
  add(guarded, gridtune::contract("no_loop").grid_stride(), false);
  add(given_stride, gridtune::contract("given_stride").grid_stride(), true);
  add(given_stride, gridtune::contract("fixed_stride").grid_stride(), false);
  add(literal_block, gridtune::contract("one_block").blocks({256}), false);
  add(literal_block, gridtune::contract("any_block"), false);
}
