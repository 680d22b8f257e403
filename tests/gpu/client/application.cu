// An application of the bundled saxpy, whose first query is made while it captures a graph. It also
// queries before and after main. It prints what it was served.
#include <saxpy/saxpy.cuh>

#include <algorithm>
#include <cstdio>
#include <vector>

#include <gridtune/kernel.hpp>

#include "application/device.hpp"

__global__ void do_nothing() {}

namespace {

using example::check;

constexpr size_t n = 1 << 16;

const gridtune::Kernel tuned{saxpy, saxpy_contract};
const gridtune::Kernel first_used_early{do_nothing, gridtune::contract("early")};
const gridtune::Kernel first_used_late{do_nothing, gridtune::contract("late")};

void report(const char* when, const gridtune::Answer& answer) {
  std::printf("%s: <<<%u, %u>>> %s\n", when, answer.grid.x, answer.block.x,
              to_string(answer.origin));
}

/// It is constructed before the first CUDA call, and so destroyed after what that call sets up.
struct AtExit {
  ~AtExit() {
    std::fflush(stdout);
    try {
      report("at exit, a new kernel", first_used_late.query(n));
      report("at exit", tuned.query(n));
    } catch (const std::exception& error) {
      std::printf("at exit: %s\n", error.what());
    }
  }
} at_exit;

struct BeforeMain {
  BeforeMain() { report("before main", first_used_early.query(n)); }
} before_main;

}  // namespace

int main() try {
  const example::DeviceArray<float> x{std::vector<float>(n, 3)};
  const example::DeviceArray<float> y{std::vector<float>(n, 1)};
  cudaStream_t stream = nullptr;
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t executable = nullptr;
  check(cudaStreamCreate(&stream), "create a stream");
  check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal), "begin the capture");
  report("captured", tuned.launch(n, stream, 2, x.data(), y.data(), n));
  check(cudaStreamEndCapture(stream, &graph), "end the capture");
  check(cudaGraphInstantiate(&executable, graph, 0), "instantiate the graph");
  check(cudaGraphLaunch(executable, stream), "launch the graph");
  check(cudaStreamSynchronize(stream), "run the graph");

  const std::vector<float> results = y.to_host();
  const auto [least, most] = std::minmax_element(results.begin(), results.end());
  cudaFuncAttributes attributes{};
  check(cudaFuncGetAttributes(&attributes, saxpy), "read the kernel's attributes");
  std::printf("results: %g to %g\nregisters: %d\nreason: %s\n", *least, *most, attributes.numRegs,
              tuned.explain().c_str());
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
