// What a query and a new table cost when one kernel has thousands of overlapping winners. No GPU.
#include <benchmark/benchmark.h>
#include <malloc.h>

#include <array>
#include <cmath>
#include <random>

#include <gridtune/gridtune.hpp>

#include "client/formats/table/table.hpp"
#include "tests/bench/client/tables.hpp"

namespace gridtune::bench {
namespace {

constexpr std::array contracts{saxpy, blur, blur.work(per_thread(), per_thread(), per_thread())};

enum class Layout : std::uint8_t {
  scattered,  // random sizes, each with a range of an octave either way, as tuning on demand leaves
  pinned,     // the same, and one in 16 is a pin
  whole,      // random sizes, whose ranges all hold every size
  lattice,    // equal steps on each axis, with ranges of an octave either way
  diagonal,   // n, n x n or n x n x n, asked for at such sizes
  oblong      // the same winners, asked for at any shape within their ranges
};

struct Crowd {
  Contract contract;
  std::vector<TableWinner> winners;
  std::vector<Size> queries;
};

/// Extents lie between 2^8 and 2^14, or with one axis 2^24.
Crowd make_crowd(Layout layout, unsigned axes, std::size_t count) {
  std::mt19937 random;
  const double last_power = axes == 1 ? 24 : 14;
  const auto between = [&random](double low, double high) {
    return std::exp2(std::uniform_real_distribution{low, high}(random));
  };
  const auto side = static_cast<std::size_t>(std::ceil(std::pow(count, 1.0 / axes) - 1e-9));
  const bool square = layout == Layout::diagonal || layout == Layout::oblong;
  Crowd crowd{contracts.at(axes - 1), std::vector<TableWinner>(count)};
  for (std::size_t i = 0; i < count; ++i) {
    TableWinner& winner = crowd.winners[i];
    winner.policy = Policy::exact(32 * (1 + (random() % 32)));
    winner.pinned = layout == Layout::pinned && i % 16 == 0;
    for (std::size_t axis = 0, rest = i; axis < axes; ++axis, rest /= side) {
      auto extent = static_cast<std::uint64_t>(between(8, last_power));
      extent = layout == Layout::lattice ? 256 + (64 * (rest % side)) : extent;
      extent = square ? 256 + (4 * i) : extent;
      winner.size[axis] = extent;
      winner.range.min[axis] = layout == Layout::whole ? 1 : extent / 2;
      winner.range.max[axis] = layout == Layout::whole ? 1 << 25 : extent * 2;
    }
  }
  crowd.queries.resize(size_count);
  for (Size& size : crowd.queries) {
    const Size near = crowd.winners[random() % count].size;
    for (unsigned axis = 0; axis < axes; ++axis) {
      const double extent = static_cast<double>(near[axis]) * between(-0.5, 0.5);
      size[axis] =
          layout == Layout::diagonal && axis > 0 ? size.x : static_cast<std::uint64_t>(extent);
    }
  }
  return crowd;
}

void query_of_overlaps(benchmark::State& state, Layout layout) {
  const Crowd crowd = make_crowd(layout, state.range(0), state.range(1));
  const Tables tables;
  tables.publish(crowd.contract, crowd.winners);
  const Handle handle{crowd.contract, {.device = &card}};
  if (handle.query(crowd.queries.front()).origin == Origin::default_launch) {
    state.SkipWithError("no winner is served");
  }
  std::size_t next = 0;
  for ([[maybe_unused]] auto _ : state) {
    benchmark::DoNotOptimize(handle.query(crowd.queries[next++ % size_count]));
  }
}

double allocated_kb() {
  const struct mallinfo2 heap = ::mallinfo2();
  return static_cast<double>(heap.uordblks + heap.hblkhd) / 1024;
}

/// Reading the winners and indexing them, which each new table repeats.
void opening_of_overlaps(benchmark::State& state, Layout layout) {
  const Crowd crowd = make_crowd(layout, state.range(0), state.range(1));
  const Tables tables;
  tables.publish(crowd.contract, crowd.winners);
  for ([[maybe_unused]] auto _ : state) {
    const double before = allocated_kb();
    const Handle handle{crowd.contract, {.device = &card}};
    state.counters["kept_kb"] = allocated_kb() - before;
  }
}

void query_arguments(benchmark::internal::Benchmark* benchmark) {
  benchmark->ArgNames({"axes", "winners"})->ArgsProduct({{1, 2, 3}, {4096}})->MinTime(0.2);
}

void opening_arguments(benchmark::internal::Benchmark* benchmark) {
  benchmark->ArgNames({"axes", "winners"})->ArgsProduct({{1, 2, 3}, {1024, 4096, 16384}});
  benchmark->Iterations(2)->Unit(benchmark::kMillisecond);
}

BENCHMARK_CAPTURE(query_of_overlaps, scattered, Layout::scattered)->Apply(query_arguments);
BENCHMARK_CAPTURE(query_of_overlaps, pinned, Layout::pinned)->Apply(query_arguments);
BENCHMARK_CAPTURE(query_of_overlaps, whole, Layout::whole)->Apply(query_arguments);
BENCHMARK_CAPTURE(query_of_overlaps, lattice, Layout::lattice)->Apply(query_arguments);
BENCHMARK_CAPTURE(query_of_overlaps, diagonal, Layout::diagonal)->Apply(query_arguments);
BENCHMARK_CAPTURE(query_of_overlaps, oblong, Layout::oblong)->Apply(query_arguments);
BENCHMARK_CAPTURE(opening_of_overlaps, pinned, Layout::pinned)->Apply(opening_arguments);
BENCHMARK_CAPTURE(opening_of_overlaps, whole, Layout::whole)->Apply(opening_arguments);
BENCHMARK_CAPTURE(opening_of_overlaps, diagonal, Layout::diagonal)->Apply(opening_arguments);

}  // namespace
}  // namespace gridtune::bench
