// Kernels and callbacks that take their worker down with them.

#include <chrono>
#include <cstdio>
#include <thread>

#include "tests/zoo/exhibit.cuh"

/// Far beyond the tests' deadline, and yet no threat to the card.
constexpr unsigned long long endless_ns = 4'000'000'000;

__device__ unsigned long long nanoseconds() {
  unsigned long long now = 0;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
  return now;
}

__device__ void touch_null(size_t i) {
  *reinterpret_cast<volatile float*>(sizeof(float) * (i % 2)) = 0;
}

__global__ void illegal_address(const float* x, float* y, size_t n) {
  copy_and_slip(x, y, n, blockDim.x == bad_block, [](size_t i) { touch_null(i); });
}

__global__ void most_fault(const float* x, float* y, size_t n) {
  copy_and_slip(x, y, n, blockDim.x != default_block, [](size_t i) { touch_null(i); });
}

__global__ void spins(const float* x, float* y, size_t n) {
  copy_and_slip(x, y, n, blockDim.x == bad_block, [](size_t /*i*/) {
    for (const auto start = nanoseconds(); nanoseconds() - start < endless_ns;) {
    }
  });
}

__global__ void copy(const float* x, float* y, size_t n) {
  copy_and_slip(x, y, n, blockDim.x == bad_block, [](size_t /*i*/) {});
}

GRIDTUNE_PLUGIN(plugin) {
  exhibit(plugin, illegal_address, contract("illegal_address").grid_stride());
  exhibit(plugin, most_fault, contract("most_fault").grid_stride());
  exhibit(plugin, spins, contract("spins"));
  exhibit(plugin, copy, contract("callback_hangs"), [](Size n, const Launch& launch) {
    if (launch.block.x == bad_block) {
      std::this_thread::sleep_for(std::chrono::nanoseconds{endless_ns});
    }
    return floats(n);
  });
  exhibit(plugin, copy, contract("prints"), [](Size n) {
    std::puts("{\"result\": []}");
    std::fflush(stdout);
    return floats(n);
  });
}
