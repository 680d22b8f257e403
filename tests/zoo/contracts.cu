// Kernels that do not keep what their contracts promise, and plugins that declare them wrongly.

#include <stdexcept>

#include "tests/zoo/exhibit.cuh"

__global__ void no_stride_loop(const float* x, float* y, size_t n) {
  bait(gridtune::grid_threads() < n);
  if (const size_t i = global_index(); i < n) {
    y[i] = x[i];
  }
}

__global__ void no_block_index(const float* x, float* y, size_t n) {
  if (threadIdx.x < n) {
    y[threadIdx.x] = x[threadIdx.x];
  }
}

__global__ void tree_sum(const float* x, float* sum, size_t n) {
  bait(__popc(blockDim.x) != 1);
  __shared__ float partials[1024];
  partials[threadIdx.x] = 0;
  for (const size_t i : grid_stride(n)) {
    partials[threadIdx.x] += x[i];
  }
  for (unsigned half = blockDim.x / 2; half > 0; half /= 2) {
    __syncthreads();
    if (threadIdx.x < half) {
      partials[threadIdx.x] += partials[threadIdx.x + half];
    }
  }
  if (threadIdx.x == 0) {
    atomicAdd(sum, partials[0]);
  }
}

/// The bad block is the fastest at every size, and wrong at one.
template <size_t bad_size>
__global__ void wrong_at(const float* x, float* y, size_t n) {
  copy_and_slip(x, y, n, blockDim.x == bad_block, [=](size_t i) {
    if (n == bad_size) {
      y[i] += 1;
    }
  });
}

/// The fastest launches need no second stride at the tuned size, and get it wrong above.
__global__ void wrong_second_stride(const float* x, float* y, size_t n) {
  const size_t threads = gridtune::grid_threads();
  const bool wrong = blockDim.x == bad_block && threads >= tuned_size;
  bait(wrong && (n <= tuned_size || threads < n));
  for (const size_t i : grid_stride(n)) {
    y[i] = x[wrong ? global_index() : i];
  }
}

__global__ void copy(const float* x, float* y, size_t n) {
  copy_and_slip(x, y, n, blockDim.x == bad_block, [](size_t /*i*/) {});
}

GRIDTUNE_PLUGIN(plugin) {
  exhibit(plugin, no_stride_loop, contract("no_stride_loop").grid_stride());
  exhibit(plugin, no_block_index, contract("no_block_index"));
  exhibit(plugin, tree_sum, contract("needs_power_of_two").grid_stride(), [](Size n) {
    return std::tuple{in<float>(n.x).named("x"), inout<float>(1).named("sum").zeroed(), n.x};
  });
  exhibit(plugin, wrong_at<tuned_size - 1>, contract("wrong_below").grid_stride());
  exhibit(plugin, wrong_at<tuned_size + 1>, contract("wrong_above").grid_stride());
  exhibit(plugin, wrong_at<1>, contract("wrong_at_one").grid_stride());
  exhibit(plugin, wrong_second_stride, contract("wrong_second_stride").grid_stride());

  exhibit(plugin, copy, contract("refuses").grid_stride(), [](Size n, const Launch& launch) {
    if (launch.block.x == bad_block) {
      throw std::invalid_argument("not this block");
    }
    return floats(n);
  });
  exhibit(plugin, copy, contract("unbounded_scratch").grid_stride(),
          [](Size n, const Launch& launch) {
            scratch<float>(launch.grid.x).named("partials");
            return floats(n);
          });
  exhibit(plugin, copy, contract("varying_output").grid_stride(), [](Size n, const Launch& launch) {
    return std::tuple{in<float>(n.x), out<float>(n.x + launch.block.x).named("y"), n.x};
  });
}
