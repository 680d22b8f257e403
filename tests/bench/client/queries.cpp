// What a query costs, with no GPU.
#include <benchmark/benchmark.h>

#include <algorithm>
#include <chrono>

#include <gridtune/gridtune.hpp>

#include "tests/bench/client/tables.hpp"

namespace gridtune::bench {
namespace {

using Clock = std::chrono::steady_clock;

Handle open(const Contract& contract = saxpy) { return Handle{contract, {.device = &card}}; }

template <class Sizes>
void run_queries(benchmark::State& state, const Handle& handle, const Sizes& sizes) {
  if (handle.query(sizes.front()).origin == Origin::default_launch) {
    state.SkipWithError("no winner is served");
  }
  std::size_t next = 0;
  for ([[maybe_unused]] auto _ : state) {
    benchmark::DoNotOptimize(handle.query(sizes[next++ % size_count]));
  }
}

void query(benchmark::State& state) {
  const Tables tables;
  tables.publish(state.range(0));
  run_queries(state, open(), random_sizes());
}
BENCHMARK(query)->ArgName("winners")->Arg(100'000)->Arg(1'000'000)->Iterations(20'000'000);

void query_of_two_axes(benchmark::State& state) {
  const Tables tables;
  tables.publish(100'000);
  run_queries(state, open(blur), random_shapes());
}
BENCHMARK(query_of_two_axes)->Iterations(5'000'000);

/// Its CPU time stays flat as threads are added, unless they write to a line that they share.
void query_on_one_handle(benchmark::State& state) {
  static const Tables tables;
  static const Handle handle = (tables.publish(100'000), open());
  run_queries(state, handle, random_sizes());
}
BENCHMARK(query_on_one_handle)->Threads(1)->Threads(2)->Threads(8)->Iterations(10'000'000);

/// From the table's rename to a querying thread's first new answer. Each round begins just after a
/// check, so this is the longest wait.
void new_winner_arrives(benchmark::State& state) {
  const Tables tables;
  const Handle handle = open();
  for (std::uint32_t threads = 0; [[maybe_unused]] auto _ : state) {
    threads += 32;
    tables.publish(1, threads);
    const Clock::time_point published = Clock::now();
    while (handle.query(1 << 20).block.x != threads) {
    }
    const double seconds = std::chrono::duration<double>(Clock::now() - published).count();
    state.SetIterationTime(seconds);
    state.counters["worst_ms"] = std::max<double>(state.counters["worst_ms"], seconds * 1e3);
  }
}
BENCHMARK(new_winner_arrives)->UseManualTime()->Iterations(7)->Unit(benchmark::kMillisecond);

}  // namespace
}  // namespace gridtune::bench
