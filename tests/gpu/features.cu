// Right kernels, each of which needs one more thing of the worker. None may raise an alarm.

#include <cuda_bf16.h>

#include <algorithm>
#include <iterator>
#include <vector>

#include <gridtune/device.cuh>
#include <gridtune/plugin.hpp>

using gridtune::contract;
using gridtune::grid_stride;
using gridtune::Launch;
using gridtune::Size;

__global__ void twice_bf16(const __nv_bfloat16* x, __nv_bfloat16* y, size_t n) {
  for (const size_t i : grid_stride(n)) {
    y[i] = __float2bfloat16(2 * __bfloat162float(x[i]));
  }
}

struct Gather {
  const int* from;
  const double* x;
  double* y;
  size_t n;
};

__global__ void gather(Gather job) {
  for (const size_t i : grid_stride(job.n)) {
    job.y[i] = job.x[job.from[i]];
  }
}

__constant__ unsigned grid_width;

/// Right only if the constant belongs to this launch.
__global__ void constant_stride(const float* x, float* y, size_t n) {
  for (size_t i = gridtune::global_index(); i < n && grid_width != 0; i += grid_width) {
    y[i] += x[i];
  }
}

/// Each block has `floats_per_block` of scratch, and uses the first.
__global__ void partial_sums(const float* x, float* partials, size_t floats_per_block, size_t n) {
  float sum = 0;
  for (const size_t i : grid_stride(n)) {
    sum += x[i];
  }
  atomicAdd(&partials[blockIdx.x * floats_per_block], sum);
}

__global__ void add_partials(float* partials, size_t floats_per_block, unsigned blocks,
                             float* sum) {
  double total = 0;
  for (unsigned block = 0; block < blocks; ++block) {
    total += partials[block * floats_per_block];
    partials[block * floats_per_block] = 0;
  }
  *sum = static_cast<float>(total);
}

/// The order of its output differs from run to run.
__global__ void compact(const int* x, int* kept, unsigned* count, size_t n) {
  for (const size_t i : grid_stride(n)) {
    if (x[i] % 2 == 0) {
      kept[atomicAdd(count, 1U)] = x[i];
    }
  }
}

__global__ void third(const float* x, float* y, size_t n) {
  for (const size_t i : grid_stride(n)) {
    y[i] = x[i] * (1.F / 3);
  }
}

__global__ void third_by_division(const float* x, float* y, size_t n) {
  for (const size_t i : grid_stride(n)) {
    y[i] = x[i] / 3;
  }
}

template <unsigned Threads>
__global__ void copy_instance(const short* x, short* y, size_t n) {
  if (const size_t i = (size_t{blockIdx.x} * Threads) + threadIdx.x; i < n) {
    y[i] = x[i];
  }
}

constexpr unsigned staging_bytes = 64 * 1024;

__global__ void staged_copy(const float* x, float* y, size_t n) {
  extern __shared__ float staging[];
  volatile float& slot = staging[(staging_bytes / sizeof(float)) - 1 - threadIdx.x];
  for (const size_t i : grid_stride(n)) {
    slot = x[i];
    y[i] = slot;
  }
}

__global__ void __launch_bounds__(128) bounded_copy(const char* x, char* y, size_t n) {
  for (const size_t i : grid_stride(n)) {
    y[i] = x[i];
  }
}

__global__ void halo(const float* x, float* y, size_t n) {
  for (const size_t i : grid_stride(n)) {
    if (i > 0 && i + 1 < n) {
      y[i] = x[i - 1] + x[i + 1];
    }
  }
}

__global__ void vector_copy(const float4* x, float4* y, size_t n) {
  for (const size_t i : grid_stride(n)) {
    y[i] = x[i];
  }
}

constexpr size_t run_length = 64;

/// An insertion sort of each run, which is far quicker on its own output.
__global__ void sort_runs(float* x, size_t runs) {
  for (const size_t index : grid_stride(runs)) {
    float* const run = x + (index * run_length);
    for (size_t next = 1; next < run_length; ++next) {
      const float value = run[next];
      size_t slot = next;
      for (; slot > 0 && run[slot - 1] > value; --slot) {
        run[slot] = run[slot - 1];
      }
      run[slot] = value;
    }
  }
}

/// It ends its context unless its data has been restored since the last launch.
__global__ void needs_fresh_data(int* marks, size_t n) {
  for (const size_t i : grid_stride(n)) {
    if (marks[i]++ != 0) {
      __trap();
    }
  }
}

/// Like a sort, it is quick on its own output, and its plugin does not say so.
__global__ void slow_on_fresh_data(int* done) {
  if (gridtune::global_index() == 0 && *done == 0) {
    for (const long long start = clock64(); clock64() - start < 400'000;) {
    }
    *done = 1;
  }
}

__device__ float first_input_seen;

/// Its sum all but cancels for the first input that it ever sees, as a long one may by chance, and
/// has a rounding error that depends on the block.
__global__ void cancelling_sum(const float* x, float* sum) {
  if (gridtune::global_index() == 0) {
    first_input_seen = first_input_seen == 0 ? x[0] : first_input_seen;
    *sum = (x[0] - first_input_seen) + (1e-9F * static_cast<float>(blockDim.x));
  }
}

GRIDTUNE_PLUGIN(plugin) {
  const auto copy_of_floats = [](Size n) {
    return std::tuple{in<float>(n.x), out<float>(n.x), n.x};
  };

  plugin.kernel(twice_bf16, contract("bf16").grid_stride()).arguments([](Size n) {
    return std::tuple{in<__nv_bfloat16>(n.x), out<__nv_bfloat16>(n.x), n.x};
  });
  plugin.kernel(gather, contract("struct").grid_stride()).arguments([](Size n) {
    const auto from = in<int>(n.x).generate([&](std::uint64_t i) { return n.x - 1 - i; });
    return std::tuple{Gather{from, in<double>(n.x), out<double>(n.x), n.x}};
  });
  plugin.kernel(constant_stride, contract("constant").grid_stride())
      .arguments([](Size n, const Launch& launch) {
        constant(grid_width, launch.grid.x * launch.block.x);
        return std::tuple{in<float>(n.x), inout<float>(n.x), n.x};
      });
  plugin.kernel(partial_sums, contract("two_pass").grid_stride().max_blocks(4096))
      .arguments([](Size n, const Launch& launch) {
        // So much that a larger grid outgrows the worker's memory for it.
        constexpr size_t floats_per_block = 1024;
        const auto partials = scratch<float>(launch.grid.x * floats_per_block).zeroed();
        finish(add_partials, Launch{1, 1}, partials, floats_per_block, launch.grid.x,
               out<float>(1));
        return std::tuple{in<float>(n.x), partials, floats_per_block, n.x};
      });
  plugin.kernel(compact, contract("own_check").grid_stride())
      .arguments([](Size n) {
        return std::tuple{in<int>(n.x).named("x"), out<int>(n.x).named("kept"),
                          inout<unsigned>(1).named("count").zeroed().restore_each_launch(), n.x};
      })
      .check([](Size /*n*/, const gridtune::Results& results) {
        const auto x = results.before<int>("x");
        const auto kept = results.after<int>("kept");
        std::vector<int> wanted;
        std::copy_if(x.begin(), x.end(), std::back_inserter(wanted),
                     [](int v) { return v % 2 == 0; });
        std::vector<int> found(kept.begin(), kept.begin() + results.after<unsigned>("count")[0]);
        std::sort(wanted.begin(), wanted.end());
        std::sort(found.begin(), found.end());
        return wanted == found;
      });

  const auto with_reference = [](Size n) {
    const auto x = in<float>(n.x);
    const auto y = out<float>(n.x);
    reference(third_by_division, gridtune::covering(n.x), x, y, n.x);
    return std::tuple{x, y, n.x};
  };
  plugin.kernel(third, contract("own_reference").grid_stride()).arguments(with_reference);
  plugin.kernel(third, contract("bit_exact").grid_stride().bit_exact()).arguments(with_reference);

  plugin
      .kernel(gridtune::instance(128, copy_instance<128>).instance(256, copy_instance<256>),
              contract("instances").blocks({128, 256}))
      .arguments([](Size n) { return std::tuple{in<short>(n.x), out<short>(n.x), n.x}; });
  plugin.kernel(staged_copy, contract("large_shared").grid_stride().shared_bytes(staging_bytes))
      .arguments(copy_of_floats);
  plugin.kernel(bounded_copy, contract("launch_bounds").grid_stride()).arguments([](Size n) {
    return std::tuple{in<char>(n.x).aligned(1), out<char>(n.x).aligned(1), n.x};
  });
  plugin.kernel(halo, contract("halo").grid_stride()).arguments(copy_of_floats);
  plugin.kernel(vector_copy, contract("vectors").grid_stride()).arguments([](Size n) {
    return std::tuple{in<float4>(n.x).aligned(16), out<float4>(n.x + 1).data() + 1, n.x};
  });
  plugin.kernel(sort_runs, contract("sort").grid_stride()).sizes(64, 1 << 18).arguments([](Size n) {
    return std::tuple{inout<float>(n.x * run_length), n.x};
  });
  plugin.kernel(needs_fresh_data, contract("needs_fresh_data").grid_stride()).arguments([](Size n) {
    return std::tuple{inout<int>(n.x).zeroed().restore_each_launch(), n.x};
  });
  plugin.kernel(slow_on_fresh_data, contract("slow_on_fresh_data"))
      .at_sizes({1})
      .arguments([](Size /*n*/) { return std::tuple{inout<int>(1).zeroed()}; });
  plugin.kernel(cancelling_sum, contract("cancelling")).at_sizes({1}).arguments([](Size /*n*/) {
    return std::tuple{in<float>(1), out<float>(1)};
  });
}
