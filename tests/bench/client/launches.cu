// What the typed launch costs on the host, beside CUDA's own calls.
#include <benchmark/benchmark.h>

#include <chrono>

#include <gridtune/kernel.hpp>

#include "tables.hpp"

// Not in an anonymous namespace, like the kernels that it stands for.
__global__ void scale(float a, const float* x, float* y, size_t n) {
  if (const size_t i = (size_t{blockIdx.x} * blockDim.x) + threadIdx.x; i < n && x != nullptr) {
    y[i] = a * x[i];
  }
}

namespace gridtune::bench {
namespace {

using Clock = std::chrono::steady_clock;

constexpr size_t n = 1024;

/// Returns whether there is a GPU, for which it has published winners.
bool prepare(benchmark::State& state, const Tables& tables) {
  cudaFunction_t function = nullptr;
  const cudaError_t error = cudaGetFuncBySymbol(&function, reinterpret_cast<const void*>(scale));
  if (error != cudaSuccess) {
    state.SkipWithError(cudaGetErrorString(error));
    return false;
  }
  tables.publish(function, 100'000);
  return true;
}

void kernel_query(benchmark::State& state) {
  const Tables tables;
  if (!prepare(state, tables)) {
    return;
  }
  Kernel tuned{scale, saxpy};
  const Clock::time_point start = Clock::now();
  if (tuned.query(n).origin != Origin::tuned) {
    state.SkipWithError(tuned.explain().c_str());
  }
  state.counters["first_query_us"] =
      std::chrono::duration<double, std::micro>(Clock::now() - start).count();
  const std::vector<std::uint64_t> sizes = random_sizes();
  size_t next = 0;
  for ([[maybe_unused]] auto _ : state) {
    benchmark::DoNotOptimize(tuned.query(sizes[next++ % size_count]));
  }
  tuned.close();
}
BENCHMARK(kernel_query)->Iterations(20'000'000);

void occupancy_call(benchmark::State& state) {
  if (!prepare(state, Tables{})) {
    return;
  }
  int grid = 0;
  int block = 0;
  for ([[maybe_unused]] auto _ : state) {
    benchmark::DoNotOptimize(cudaOccupancyMaxPotentialBlockSize(&grid, &block, scale));
  }
}
BENCHMARK(occupancy_call)->Iterations(200'000);

/// Host nanoseconds per launch, in a batch too short to fill the driver's queue.
template <class Action>
double host_ns(Action launch) {
  constexpr int batch = 100;
  cudaDeviceSynchronize();
  const Clock::time_point start = Clock::now();
  for (int i = 0; i < batch; ++i) {
    launch();
  }
  return std::chrono::duration<double, std::nano>(Clock::now() - start).count() / batch;
}

/// The two alternate, since the host's speed drifts by more than they differ.
void typed_launch_against_plain(benchmark::State& state) {
  const Tables tables;
  if (!prepare(state, tables)) {
    return;
  }
  Kernel tuned{scale, saxpy};
  double plain = 0;
  double typed = 0;
  for ([[maybe_unused]] auto _ : state) {
    plain += host_ns([] { scale<<<n / 256, 256>>>(2, nullptr, nullptr, n); });
    typed += host_ns([&] { tuned.launch(n, nullptr, 2, nullptr, nullptr, n); });
  }
  state.counters["plain_ns"] = {plain, benchmark::Counter::kAvgIterations};
  state.counters["typed_ns"] = {typed, benchmark::Counter::kAvgIterations};
  tuned.close();
}
BENCHMARK(typed_launch_against_plain)->Iterations(2000);

}  // namespace
}  // namespace gridtune::bench
