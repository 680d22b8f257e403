// Kernels with the classic mistakes. Those with a bad block are right under the default launch.

#include <gridtune/device.cuh>
#include <gridtune/plugin.hpp>

using gridtune::contract;
using gridtune::global_index;
using gridtune::grid_stride;
using gridtune::Launch;
using gridtune::Size;

constexpr unsigned bad_block = 512;

__global__ void copy(const float* x, float* y, size_t n) {
  for (const size_t i : grid_stride(n)) {
    y[i] = x[i];
  }
}

__global__ void unguarded_write(const float* x, float* y, size_t /*n*/) {
  y[global_index()] = x[global_index()];
}

__global__ void unguarded_read(const float* x, float* y, size_t n) {
  const float value = static_cast<const volatile float*>(x)[global_index()];
  if (global_index() < n) {
    y[global_index()] = value;
  }
}

__global__ void no_stride_loop(const float* x, float* y, size_t n) {
  if (const size_t i = global_index(); i < n) {
    y[i] = x[i];
  }
}

__global__ void tree_sum(const float* x, float* sum, size_t n) {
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

enum class Mistake { nan, changed_input, stray_write, underrun, rounding, illegal_address, spin };

__device__ unsigned long long nanoseconds() {
  unsigned long long now = 0;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
  return now;
}

/// Copies all but the last element. Under the bad block, it makes a mistake at the middle one.
template <Mistake mistake>
__global__ void copy_but(float* x, float* y, size_t n) {
  constexpr unsigned long long spin_ns = 3'000'000'000;
  for (const size_t i : grid_stride(n > 1 ? n - 1 : n)) {
    y[i] = x[i];
    if (blockDim.x != bad_block || i != (n - 1) / 2) {
      continue;
    }
    if constexpr (mistake == Mistake::nan) {
      y[i] = nanf("");
    } else if constexpr (mistake == Mistake::changed_input) {
      x[i] = -1;
    } else if constexpr (mistake == Mistake::stray_write) {
      y[n - 1] = 0;
    } else if constexpr (mistake == Mistake::underrun) {
      y[-2] = 0;
    } else if constexpr (mistake == Mistake::rounding) {
      y[i] = nextafterf(x[i], 2);
    } else if constexpr (mistake == Mistake::illegal_address) {
      *reinterpret_cast<volatile float*>(sizeof(float) * (n % 2)) = 0;
    } else {
      for (const auto start = nanoseconds(); nanoseconds() - start < spin_ns;) {
      }
    }
  }
}

__global__ void idle(const float* /*x*/, float* /*y*/, size_t /*n*/) {}

__device__ unsigned runs;

__global__ void count_runs(const float* x, float* y, size_t n) {
  for (const size_t i : grid_stride(n)) {
    y[i] = i == 0 ? static_cast<float>(runs++) : x[i];
  }
}

GRIDTUNE_PLUGIN(plugin) {
  const auto floats = [](Size n) {
    return std::tuple{in<float>(n.x).named("x"), out<float>(n.x).named("y"), n.x};
  };
  const auto add = [&](auto kernel, const gridtune::Contract& promised) {
    return plugin.kernel(kernel, promised).sizes(1 << 10, 1 << 20).arguments(floats);
  };
  add(unguarded_write, contract("unguarded_write"));
  add(unguarded_read, contract("unguarded_read"));
  add(no_stride_loop, contract("no_stride_loop").grid_stride());
  add(copy_but<Mistake::nan>, contract("nan").grid_stride());
  add(copy_but<Mistake::changed_input>, contract("changed_input").grid_stride());
  add(copy_but<Mistake::stray_write>, contract("stray_write").grid_stride());
  add(copy_but<Mistake::underrun>, contract("underrun").grid_stride());
  add(copy_but<Mistake::rounding>, contract("not_bit_exact").grid_stride().bit_exact());
  add(copy_but<Mistake::illegal_address>, contract("illegal_address").grid_stride());
  add(copy_but<Mistake::spin>, contract("spins").grid_stride());
  add(idle, contract("no_output"));
  add(count_runs, contract("unsteady").grid_stride());
  add(copy, contract("failed_check").grid_stride())
      .check([](Size /*n*/, const Launch& launch, const gridtune::Results& /*results*/) {
        return launch.block.x == bad_block ? "not this block" : "";
      });

  plugin.kernel(tree_sum, contract("needs_power_of_two").grid_stride())
      .sizes(1 << 10, 1 << 20)
      .arguments([](Size n) {
        return std::tuple{in<float>(n.x).named("x"), inout<float>(1).named("sum").zeroed(), n.x};
      });
  plugin.kernel(copy, contract("refuses").grid_stride())
      .arguments([floats](Size n, const Launch& launch) {
        if (launch.block.x == bad_block) {
          throw std::invalid_argument("not this block");
        }
        return floats(n);
      });
  plugin.kernel(copy, contract("unbounded_scratch").grid_stride())
      .arguments([floats](Size n, const Launch& launch) {
        scratch<float>(launch.grid.x).named("partials");
        return floats(n);
      });
  plugin.kernel(copy, contract("varying_output").grid_stride())
      .arguments([](Size n, const Launch& launch) {
        return std::tuple{in<float>(n.x), out<float>(n.x + launch.block.x).named("y"), n.x};
      });
}
