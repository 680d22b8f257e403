// What a query costs, with no GPU.
#include <benchmark/benchmark.h>
#include <malloc.h>

#include <chrono>

#include <gridtune/gridtune.hpp>

#include "identity.hpp"
#include "tables.hpp"

namespace gridtune::bench {
namespace {

using Clock = std::chrono::steady_clock;

constexpr gridtune_device card{"Card", 9, 0, 132, 0};
const DeviceModel model{card.name, card.compute_major, card.compute_minor, card.sm_count};

Handle open() { return Handle{saxpy, {.device = &card}}; }

void run_queries(benchmark::State& state, const Handle& handle) {
  const std::vector<std::uint64_t> sizes = random_sizes();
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
  tables.publish(model, {}, state.range(0));
  run_queries(state, open());
}
BENCHMARK(query)->ArgName("winners")->Arg(100'000)->Arg(1'000'000)->Iterations(20'000'000);

/// Its CPU time stays flat as threads are added, unless they write to a line that they share.
void query_on_one_handle(benchmark::State& state) {
  static const Tables tables;
  static const Handle handle = (tables.publish(model, {}, 1), open());
  run_queries(state, handle);
}
BENCHMARK(query_on_one_handle)->Threads(1)->Threads(2)->Threads(8);

void first_query(benchmark::State& state) {
  const Tables tables;
  tables.publish(model, {}, state.range(0));
  for ([[maybe_unused]] auto _ : state) {
    benchmark::DoNotOptimize(open().query(1 << 20));
  }
  const std::size_t before = ::mallinfo2().uordblks;
  const Handle handle = open();
  state.counters["heap_bytes"] = static_cast<double>(::mallinfo2().uordblks - before);
}
BENCHMARK(first_query)->ArgName("winners")->Arg(100'000)->Arg(1'000'000)->Iterations(1000);

/// From the table's rename to a querying thread's first new answer. Each round begins just after a
/// check, so this is the longest wait.
void new_winner_arrives(benchmark::State& state) {
  const Tables tables;
  const Handle handle = open();
  for (std::uint32_t threads = 32; [[maybe_unused]] auto _ : state) {
    threads += 32;
    tables.publish(model, {}, 1, threads);
    const Clock::time_point published = Clock::now();
    while (handle.query(1 << 20).block.x != threads) {
    }
    state.SetIterationTime(std::chrono::duration<double>(Clock::now() - published).count());
  }
}
BENCHMARK(new_winner_arrives)->UseManualTime()->Iterations(6)->Unit(benchmark::kMillisecond);

}  // namespace
}  // namespace gridtune::bench
