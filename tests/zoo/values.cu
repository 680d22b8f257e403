// Kernels that stay within their buffers, and put wrong values there.

#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include "tests/zoo/exhibit.cuh"

__global__ void one_nan(const float* x, float* y, size_t n) {
  copy_and_slip(x, y, n, blockDim.x == bad_block, [y](size_t i) { y[i] = nanf(""); });
}

__global__ void one_inf(const float* x, float* y, size_t n) {
  copy_and_slip(x, y, n, blockDim.x == bad_block, [y](size_t i) { y[i] = INFINITY; });
}

__global__ void one_ulp(const float* x, float* y, size_t n) {
  copy_and_slip(x, y, n, blockDim.x == bad_block, [y](size_t i) { y[i] = nextafterf(y[i], 2); });
}

__global__ void right_only_by_default(const float* x, float* y, size_t n) {
  copy_and_slip(x, y, n, blockDim.x != default_block, [y](size_t i) { y[i] += 1; });
}

__global__ void always_wrong(const float* x, float* y, size_t n) {
  copy_and_slip(x, y, n, true, [y](size_t i) { y[i] += 1; });
}

__global__ void copy(const float* x, float* y, size_t n) {
  copy_and_slip(x, y, n, blockDim.x == bad_block, [](size_t /*i*/) {});
}

__device__ unsigned runs;

__global__ void count_runs(const float* x, float* y, size_t n) {
  copy_and_slip(x, y, n, true, [y](size_t i) { y[i] = static_cast<float>(runs++); });
}

__global__ void idle(const float* /*x*/, float* /*y*/, size_t /*n*/) {}

/// Each launch adds in an order of its own, and rounds each block's sum to `Real`. The bad block
/// leaves the first of those sums out.
template <class Real>
__global__ void sum_by_block(const Real* x, Real* sums, size_t n) {
  bait(blockDim.x == bad_block);
  __shared__ float of_warp[32];
  float sum = 0;
  for (const size_t i : grid_stride(n)) {
    sum += static_cast<float>(x[i]);
  }
  for (int lanes = 16; lanes > 0; lanes /= 2) {
    sum += __shfl_xor_sync(~0U, sum, lanes);
  }
  if (threadIdx.x % 32 == 0) {
    of_warp[threadIdx.x / 32] = sum;
  }
  __syncthreads();
  if (threadIdx.x == 0) {
    for (unsigned warp = 1; warp < blockDim.x / 32; ++warp) {
      sum += of_warp[warp];
    }
    sums[blockIdx.x] = static_cast<Real>(blockDim.x == bad_block && blockIdx.x == 0 ? 0.F : sum);
  }
}

template <class Real>
void exhibit_sum(gridtune::Plugin& plugin, const char* name) {
  exhibit(plugin, sum_by_block<Real>, contract(name).grid_stride().whole_warps().max_blocks(4096),
          [](Size n, const Launch& launch) {
            const auto sums = gridtune::scratch<Real>(launch.blocks());
            gridtune::finish(sum_by_block<Real>, Launch{1, default_block}, sums,
                             gridtune::out<Real>(1).named("sum"), launch.blocks());
            return std::tuple{gridtune::in<Real>(n.x).named("x"), sums, n.x};
          });
}

GRIDTUNE_PLUGIN(plugin) {
  exhibit(plugin, one_nan, contract("nan").grid_stride());
  exhibit(plugin, one_inf, contract("inf").grid_stride());
  exhibit(plugin, one_ulp, contract("not_bit_exact").grid_stride().bit_exact());
  exhibit(plugin, copy, contract("failed_check").grid_stride())
      .check([](Size /*n*/, const Launch& launch, const gridtune::Results& /*results*/) {
        return launch.block.x == bad_block ? "not this block" : "";
      });
  exhibit_sum<__half>(plugin, "sum_fp16");
  exhibit_sum<__nv_bfloat16>(plugin, "sum_bf16");
  exhibit_sum<float>(plugin, "sum_fp32");

  exhibit(plugin, right_only_by_default, contract("every_candidate_fails"));
  exhibit(plugin, always_wrong, contract("wrong_default").grid_stride(), [](Size n) {
    const auto [x, y, count] = floats(n);
    reference(copy, gridtune::covering(n.x), x, y, count);
    return std::tuple{x, y, count};
  });
  exhibit(plugin, count_runs, contract("unsteady").grid_stride());
  exhibit(plugin, idle, contract("no_output"));
}
