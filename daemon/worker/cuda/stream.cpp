#include "daemon/worker/cuda/stream.hpp"

namespace gridtune::worker {
namespace {

void* pointer(std::uint64_t address) { return reinterpret_cast<void*>(address); }

/// The driver only reads through these.
std::vector<void*> argument_pointers(const Step& step) {
  std::vector<void*> pointers;
  pointers.reserve(step.arguments.size());
  for (const std::string& argument : step.arguments) {
    pointers.push_back(const_cast<char*>(argument.data()));
  }
  return pointers;
}

CUgraphNode append_node(CUgraph graph, CUgraphNode last, const Step& step) {
  const auto& [grid, block, shared_bytes] = step.launch;
  std::vector<void*> arguments = argument_pointers(step);
  const CUDA_KERNEL_NODE_PARAMS parameters{step.function, grid.x,       grid.y,
                                           grid.z,        block.x,      block.y,
                                           block.z,       shared_bytes, arguments.data()};
  CUgraphNode node = nullptr;
  const bool first = last == nullptr;
  check_launch(GRIDTUNE_DRIVER(cuGraphAddKernelNode, &node, graph, first ? nullptr : &last,
                               first ? 0 : 1, &parameters));
  return node;
}

}  // namespace

double Interval::nanoseconds() const {
  float milliseconds = 0;
  check(cudaEventElapsedTime(&milliseconds, start, stop), "read a timer");
  return milliseconds * 1e6;
}

Stream::Stream() {
  cudaStream_t stream = nullptr;
  check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), "create a stream");
  stream_.reset(stream);
}

void Stream::launch(const Step& step) {
  const auto& [grid, block, shared_bytes] = step.launch;
  check_launch(GRIDTUNE_DRIVER(cuLaunchKernel, step.function, grid.x, grid.y, grid.z, block.x,
                               block.y, block.z, shared_bytes, get(),
                               argument_pointers(step).data(), nullptr));
  ++kernels_;
}

void Stream::launch(std::span<const Step> steps) {
  for (const Step& step : steps) {
    launch(step);
  }
}

void Stream::zero(std::uint64_t address, std::uint64_t bytes) const {
  check(cudaMemsetAsync(pointer(address), 0, bytes, get()), "clear device memory");
}

void Stream::copy(std::uint64_t to, std::uint64_t from, std::uint64_t bytes) const {
  check(cudaMemcpyAsync(pointer(to), pointer(from), bytes, cudaMemcpyDeviceToDevice, get()),
        "copy a buffer");
}

void Stream::upload(std::uint64_t to, const void* from, std::uint64_t bytes) const {
  check(cudaMemcpyAsync(pointer(to), from, bytes, cudaMemcpyDefault, get()), "copy to the device");
}

void Stream::download(void* to, std::uint64_t from, std::uint64_t bytes) const {
  check(cudaMemcpyAsync(to, pointer(from), bytes, cudaMemcpyDeviceToHost, get()),
        "copy from the device");
  synchronise();
}

void Stream::synchronise() const { check(cudaStreamSynchronize(get()), "wait for the device"); }

cudaEvent_t Stream::record_event() {
  if (used_events_ == events_.size()) {
    cudaEvent_t created = nullptr;
    check(cudaEventCreate(&created), "create an event");
    events_.emplace_back(created);
  }
  cudaEvent_t event = events_[used_events_++].get();
  check(cudaEventRecord(event, get()), "record an event");
  return event;
}

Graph::Graph(const Stream& stream, std::span<const Step> steps, std::uint32_t repeats) {
  cudaGraph_t created = nullptr;
  check(cudaGraphCreate(&created, 0), "create a graph");
  const Owned<cudaGraph_t, cudaGraphDestroy> graph{created};
  CUgraphNode last = nullptr;
  for (std::uint32_t repeat = 0; repeat < repeats; ++repeat) {
    for (const Step& step : steps) {
      last = repeat % 2 != 0 || step.alternate_arguments.empty()
                 ? append_node(graph.get(), last, step)
                 : append_node(graph.get(), last,
                               {step.function, step.launch, step.alternate_arguments});
    }
  }
  cudaGraphExec_t executable = nullptr;
  check_launch(static_cast<CUresult>(cudaGraphInstantiate(&executable, graph.get(), 0)));
  executable_.reset(executable);
  // Or else the first launch would do this, between its events.
  check(cudaGraphUpload(executable, stream.get()), "upload a graph");
}

void Graph::launch(const Stream& stream) const {
  check(cudaGraphLaunch(executable_.get(), stream.get()), "launch a graph");
}

}  // namespace gridtune::worker
