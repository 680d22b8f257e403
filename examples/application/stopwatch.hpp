// Times launches as an application pays for them: back to back, with no profiler attached.
#pragma once

#include <algorithm>
#include <array>

#include "device.hpp"
#include "workloads.hpp"

namespace example {

class Stopwatch {
 public:
  /// Starting a graph takes some microseconds, which a burst of many launches dilutes.
  explicit Stopwatch(int burst_length = 100) : burst_length_(burst_length) {
    cudaStream_t stream = nullptr;
    check(cudaStreamCreate(&stream), "create a stream");
    stream_.reset(stream);
    for (Event* owner : {&start_, &stop_}) {
      cudaEvent_t event = nullptr;
      check(cudaEventCreate(&event), "create an event");
      owner->reset(event);
    }
  }

  /// The median time of one launch.
  double microseconds(const Workload& workload, const gridtune::Launch& launch) {
    const GraphExec burst = capture(workload, launch);
    std::array<float, samples> milliseconds{};
    check(cudaGraphLaunch(burst.get(), stream_.get()), "warm up");
    for (float& elapsed : milliseconds) {
      check(cudaEventRecord(start_.get(), stream_.get()), "record an event");
      check(cudaGraphLaunch(burst.get(), stream_.get()), "launch a graph");
      check(cudaEventRecord(stop_.get(), stream_.get()), "record an event");
      check(cudaEventSynchronize(stop_.get()), "run the kernel");
      check(cudaEventElapsedTime(&elapsed, start_.get(), stop_.get()), "read the time");
    }
    std::sort(milliseconds.begin(), milliseconds.end());
    return milliseconds[samples / 2] * 1e3 / burst_length_;
  }

 private:
  using Event = Owner<cudaEvent_t, cudaEventDestroy>;
  using GraphExec = Owner<cudaGraphExec_t, cudaGraphExecDestroy>;

  static constexpr std::size_t samples = 5;

  GraphExec capture(const Workload& workload, const gridtune::Launch& launch) {
    check(cudaStreamBeginCapture(stream_.get(), cudaStreamCaptureModeGlobal), "capture a graph");
    for (int i = 0; i < burst_length_; ++i) {
      workload.enqueue(launch, stream_.get());
    }
    cudaGraph_t captured = nullptr;
    check(cudaStreamEndCapture(stream_.get(), &captured), "capture a graph");
    const Owner<cudaGraph_t, cudaGraphDestroy> graph{captured};
    cudaGraphExec_t executable = nullptr;
    check(cudaGraphInstantiate(&executable, graph.get()), "instantiate a graph");
    return GraphExec{executable};
  }

  int burst_length_;
  Owner<cudaStream_t, cudaStreamDestroy> stream_;
  Event start_;
  Event stop_;
};

}  // namespace example
