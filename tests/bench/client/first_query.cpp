#include "tests/bench/client/first_query.hpp"

#include <benchmark/benchmark.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <fstream>
#include <optional>
#include <stdexcept>
#include <string>

#include <gridtune/gridtune.hpp>

#include "tests/bench/client/tables.hpp"

namespace gridtune::bench {
namespace {

constexpr std::string_view child_option = "--first-query";

double anonymous_kb() {
  std::ifstream rollup{"/proc/self/smaps_rollup"};
  for (std::string word; rollup >> word;) {
    if (double kb = 0; word == "Anonymous:" && rollup >> kb) {
      return kb;
    }
  }
  throw std::runtime_error("/proc/self/smaps_rollup does not tell the private memory");
}

FirstQuery first_query_on_card() {
  static std::optional<Handle> handle;
  return {cost_of([] {
    if (handle.emplace(saxpy, gridtune_options{.device = &card}).query(1 << 20).origin !=
        Origin::tuned) {
      throw std::runtime_error(handle->explain());
    }
  })};
}

/// The child sends its result as bytes, since it is the same program.
int run_child(bool on_gpu) try {
  const FirstQuery first = on_gpu ? first_query_on_gpu() : first_query_on_card();
  return std::fwrite(&first, sizeof first, 1, stdout) == 1 ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}

/// The time is the processes' mean, and the counters are their worst.
void first_query(benchmark::State& state) {
  const Tables tables;
  void* const function = benchmarked_function();
  if (function != nullptr) {
    tables.publish_for(function, state.range(0));
  } else {
    tables.publish(state.range(0));
  }
  state.SetLabel(function != nullptr ? "with a CUDA context" : "no GPU");
  const std::string command = "/proc/" + std::to_string(::getpid()) + "/exe " +
                              std::string{child_option} + (function != nullptr ? " gpu" : " card");
  const auto note = [&state](const char* name, double value) {
    state.counters[name] = std::max<double>(state.counters[name], value);
  };
  for ([[maybe_unused]] auto _ : state) {
    FirstQuery first;
    // NOLINTNEXTLINE(bugprone-command-processor): the command holds no outside text
    FILE* const child = ::popen(command.c_str(), "r");
    const bool heard = child != nullptr && std::fread(&first, sizeof first, 1, child) == 1;
    if (child == nullptr || ::pclose(child) != 0 || !heard) {
      state.SkipWithError("the child process failed");
      break;
    }
    state.SetIterationTime(first.query.microseconds * 1e-6);
    note("worst_us", first.query.microseconds);
    note("private_kb", first.query.private_kb);
    if (function != nullptr) {
      note("cuda_loading_us", first.loading.microseconds);
      note("cuda_loading_kb", first.loading.private_kb);
    }
  }
}
BENCHMARK(first_query)
    ->ArgName("winners")
    ->Arg(100'000)
    ->Arg(1'000'000)
    ->UseManualTime()
    ->Iterations(2)
    ->Unit(benchmark::kMicrosecond);

}  // namespace

#ifndef GRIDTUNE_HAS_CUDA
FirstQuery first_query_on_gpu() { throw std::runtime_error("it was built without CUDA"); }
void* benchmarked_function() { return nullptr; }
#endif

Cost cost_of(const std::function<void()>& action) {
  using Clock = std::chrono::steady_clock;
  anonymous_kb();  // The first reading takes memory itself.
  const double before = anonymous_kb();
  const Clock::time_point start = Clock::now();
  action();
  const std::chrono::duration<double, std::micro> taken = Clock::now() - start;
  return {taken.count(), anonymous_kb() - before};
}

}  // namespace gridtune::bench

int main(int argc, char** argv) {
  if (argc == 3 && argv[1] == gridtune::bench::child_option) {
    return gridtune::bench::run_child(argv[2] == std::string_view{"gpu"});
  }
  benchmark::Initialize(&argc, argv);
  if (benchmark::ReportUnrecognizedArguments(argc, argv)) {
    return 2;
  }
  benchmark::RunSpecifiedBenchmarks();
}
