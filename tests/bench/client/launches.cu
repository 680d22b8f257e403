// What the typed launch costs on the host, beside CUDA's own calls.
#include <benchmark/benchmark.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cmath>
#include <random>

#include <gridtune/kernel.hpp>

#include "tests/bench/client/first_query.hpp"
#include "tests/bench/client/tables.hpp"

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

/// Returns whether there is a GPU, on which `tuned` now serves winners.
template <class Tuned>
bool prepare(benchmark::State& state, const Tables& tables, const Tuned& tuned) {
  void* const function = benchmarked_function();
  if (function == nullptr) {
    state.SkipWithError("there is no GPU");
    return false;
  }
  tables.publish_for(function, 100'000);
  if (tuned.query(n).origin != Origin::tuned) {
    state.SkipWithError(tuned.explain().c_str());
    return false;
  }
  return true;
}

/// Host nanoseconds for each of `count` calls.
template <class Action>
double host_ns(size_t count, Action action) {
  const Clock::time_point start = Clock::now();
  for (size_t i = 0; i < count; ++i) {
    action(i);
  }
  return std::chrono::duration<double, std::nano>(Clock::now() - start).count() /
         static_cast<double>(count);
}

void query_against_occupancy(benchmark::State& state) {
  const Tables tables;
  Kernel tuned{scale, saxpy};
  if (!prepare(state, tables, tuned)) {
    return;
  }
  const std::vector<std::uint64_t> sizes = random_sizes();
  double query = 0;
  double occupancy = 0;
  for ([[maybe_unused]] auto _ : state) {
    query +=
        host_ns(size_count, [&](size_t i) { benchmark::DoNotOptimize(tuned.query(sizes[i])); });
    occupancy += host_ns(1000, [](size_t) {
      int grid = 0;
      int block = 0;
      benchmark::DoNotOptimize(cudaOccupancyMaxPotentialBlockSize(&grid, &block, scale));
    });
  }
  state.counters["query_ns"] = {query, benchmark::Counter::kAvgIterations};
  state.counters["occupancy_ns"] = {occupancy, benchmark::Counter::kAvgIterations};
  state.counters["times_cheaper"] = occupancy / query;
  tuned.close();
}
BENCHMARK(query_against_occupancy)->Iterations(300)->Unit(benchmark::kMillisecond);

/// The median, and half the width of its 95% confidence interval.
std::pair<double, double> median(std::vector<double> values) {
  std::sort(values.begin(), values.end());
  const size_t middle = values.size() / 2;
  const auto reach = static_cast<size_t>(0.98 * std::sqrt(static_cast<double>(values.size())));
  return {values[middle], (values[middle + reach] - values[middle - reach]) / 2};
}

/// The host's speed drifts by more than the two differ. So each round times short batches in a
/// random order, and rounds are compared within themselves. A second batch of plain launches is the
/// control: it shows what the method reports for no difference.
void typed_launch_against_plain(benchmark::State& state) {
  constexpr size_t batch = 40;  // too short to fill the driver's queue
  enum Arm : std::uint8_t { plain, control, typed };
  const Tables tables;
  Kernel tuned{scale, saxpy};
  if (!prepare(state, tables, tuned)) {
    return;
  }
  const Launch same = tuned.query(n);
  const dim3 grid = same.grid;
  const dim3 block = same.block;
  std::array order{plain, control, typed};
  std::array<std::vector<double>, order.size()> times;
  std::array<std::vector<double>, order.size()> percents;
  std::mt19937 random;
  for ([[maybe_unused]] auto _ : state) {
    std::shuffle(order.begin(), order.end(), random);
    for (const Arm arm : order) {
      cudaDeviceSynchronize();
      times[arm].push_back(
          arm == typed
              ? host_ns(batch, [&](size_t) { tuned.launch(n, nullptr, 2, nullptr, nullptr, n); })
              : host_ns(batch, [&](size_t) { scale<<<grid, block>>>(2, nullptr, nullptr, n); }));
    }
    for (const Arm arm : {control, typed}) {
      percents[arm].push_back(100 * ((times[arm].back() / times[plain].back()) - 1));
    }
  }
  state.counters["plain_ns"] = median(times[plain]).first;
  state.counters["typed_ns"] = median(times[typed]).first;
  state.counters["extra_percent"] = median(percents[typed]).first;
  state.counters["plus_minus"] = median(percents[typed]).second;
  state.counters["control_percent"] = median(percents[control]).first;
  tuned.close();
}
BENCHMARK(typed_launch_against_plain)->Iterations(3000)->Unit(benchmark::kMillisecond);

}  // namespace

void* benchmarked_function() {
  cudaFunction_t function = nullptr;
  const cudaError_t error = cudaGetFuncBySymbol(&function, reinterpret_cast<const void*>(scale));
  return error == cudaSuccess ? function : nullptr;
}

FirstQuery first_query_on_gpu() {
  static const Kernel tuned{scale, saxpy};
  if (const cudaError_t error = cudaFree(nullptr); error != cudaSuccess) {
    throw std::runtime_error(cudaGetErrorString(error));
  }
  FirstQuery first;
  first.loading = cost_of([] { benchmarked_function(); });
  first.query = cost_of([] {
    if (tuned.query(n).origin != Origin::tuned) {
      throw std::runtime_error(tuned.explain());
    }
  });
  return first;
}

}  // namespace gridtune::bench
