// An ordinary CUDA program: it runs three kernels with the habitual launch and with gridtune's.
#include <getopt.h>

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <optional>
#include <string>
#include <thread>

#include "client/model/error.hpp"
#include "client/model/parse.hpp"
#include "stopwatch.hpp"
#include "workloads.hpp"

namespace example {
namespace {

using Seconds = std::chrono::duration<double>;

constexpr const char* usage = "usage: gridtune-example [SIZE] [--watch SECONDS [--kernel NAME]]";
constexpr std::uint32_t habitual_threads = 256;
// Past this, a float is too coarse for dot's sum of one atomic per 256 elements to be checked.
constexpr std::uint64_t max_size = 1 << 26;
// A sweep may be timing on the same GPU, so watching leaves it idle for most of the time.
constexpr Seconds query_period{0.01};
constexpr Seconds timing_period{0.5};
constexpr int watch_burst_length = 20;

struct Options {
  std::size_t size = 1 << 22;
  std::optional<Seconds> watch;
  std::optional<std::string> kernel;
  bool help = false;
};

Seconds parse_seconds(const char* text) {
  char* end = nullptr;
  const double seconds = std::strtod(text, &end);
  if (*end != '\0' || !(seconds > 0)) {
    throw gridtune::UsageError("--watch takes a positive number of seconds");
  }
  return Seconds{seconds};
}

Options parse_options(int argc, char** argv) {
  const option known[] = {{"watch", required_argument, nullptr, 'w'},
                          {"kernel", required_argument, nullptr, 'k'},
                          {"help", no_argument, nullptr, 'h'},
                          {}};
  Options options;
  opterr = 0;
  for (int found = 0; (found = getopt_long(argc, argv, "h", known, nullptr)) != -1;) {
    if (found == 'w') {
      options.watch = parse_seconds(optarg);
    } else if (found == 'k') {
      options.kernel = optarg;
    } else if (found == 'h') {
      options.help = true;
    } else {
      throw gridtune::UsageError(usage);
    }
  }
  if (optind + 1 < argc || (options.kernel && !options.watch)) {
    throw gridtune::UsageError(usage);
  }
  if (optind < argc) {
    const gridtune::TypedSize typed = gridtune::parse_size(argv[optind]);
    if (typed.dimensions != 1 || typed.size.x == 0 || typed.size.x > max_size) {
      throw gridtune::UsageError("the size is one number, from 1 to 2^26");
    }
    options.size = typed.size.x;
  }
  return options;
}

std::string device_name() {
  int count = 0;
  if (const cudaError_t error = cudaGetDeviceCount(&count); error != cudaSuccess) {
    throw std::runtime_error(std::string{"it needs an NVIDIA GPU, and CUDA finds none ("} +
                             cudaGetErrorString(error) + ")");
  }
  cudaDeviceProp properties{};
  check(cudaGetDeviceProperties(&properties, 0), "read the GPU's name");
  return properties.name;
}

std::string describe(const gridtune::Launch& launch) {
  return "<<<" + std::to_string(launch.grid.x) + ", " + std::to_string(launch.block.x) + ">>>";
}

void require_right(Workload& workload, const gridtune::Launch& launch) {
  if (!workload.is_right(launch)) {
    throw std::runtime_error(workload.name() + describe(launch) + " gave a wrong result");
  }
}

void compare(std::size_t size, const std::vector<std::unique_ptr<Workload>>& workloads) {
  const gridtune::Launch habitual{
      static_cast<std::uint32_t>((size + habitual_threads - 1) / habitual_threads),
      habitual_threads};
  Stopwatch stopwatch;
  std::string notes;
  std::printf("%-10s %-19s %-8s %12s %12s %9s\n", "kernel", "served launch", "origin", "256/exact",
              "served", "speed-up");
  for (const auto& workload : workloads) {
    const gridtune::Answer served = workload->query();
    require_right(*workload, habitual);
    require_right(*workload, served);
    const double before = stopwatch.microseconds(*workload, habitual);
    const double after = served == habitual ? before : stopwatch.microseconds(*workload, served);
    std::printf("%-10s %-19s %-8s %9.2f us %9.2f us %8.2fx\n", workload->name(),
                describe(served).c_str(), to_string(served.origin), before, after, before / after);
    if (const std::string reason = workload->explain(); !reason.empty()) {
      notes += workload->name() + (": " + reason) + "\n";
    }
  }
  std::printf("Every result matches the host's.\n%s", notes.c_str());
}

Workload& named(const std::string& name, const std::vector<std::unique_ptr<Workload>>& workloads) {
  std::string names;
  for (const auto& workload : workloads) {
    if (name == workload->name()) {
      return *workload;
    }
    names += std::string{names.empty() ? "" : ", "} + workload->name();
  }
  throw gridtune::UsageError("--kernel is one of {}", names);
}

/// Prints a line at each timing: regularly, and at once when another answer is served.
void watch(Seconds duration, Workload& workload) {
  using Clock = std::chrono::steady_clock;
  Stopwatch stopwatch{watch_burst_length};
  std::optional<gridtune::Answer> last;
  Seconds next_timing{0};
  const Clock::time_point start = Clock::now();
  for (Seconds at{0}; at <= duration; at = Clock::now() - start) {
    const gridtune::Answer served = workload.query();
    const bool changed = last && (served != *last || served.origin != last->origin);
    if (changed || at >= next_timing) {
      require_right(workload, served);
      std::printf("%5.2f s  %s %-19s %-8s %8.2f us%s\n", at.count(), workload.name(),
                  describe(served).c_str(), to_string(served.origin),
                  stopwatch.microseconds(workload, served), changed ? "  <- changed" : "");
      std::fflush(stdout);
      next_timing = at + timing_period;
    }
    last = served;
    std::this_thread::sleep_for(query_period);
  }
}

void run(const Options& options) {
  if (options.help) {
    std::puts(usage);
    return;
  }
  std::printf("%s, %zu elements\n", device_name().c_str(), options.size);
  const auto workloads = make_workloads(options.size);
  if (options.watch) {
    watch(*options.watch, named(options.kernel.value_or("histogram"), workloads));
  } else {
    compare(options.size, workloads);
  }
}

}  // namespace
}  // namespace example

int main(int argc, char** argv) {
  try {
    example::run(example::parse_options(argc, argv));
    return 0;
  } catch (const gridtune::UsageError& error) {
    std::fprintf(stderr, "gridtune-example: %s\n", error.what());
    return 2;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "gridtune-example: %s\n", error.what());
    return 1;
  }
}
