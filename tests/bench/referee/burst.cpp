#include "burst.hpp"

namespace referee {
namespace {

cudaKernelNodeParams node_parameters(const Subject& subject, const Launch& launch) {
  cudaKernelNodeParams parameters{};
  parameters.func = const_cast<void*>(subject.function);
  parameters.gridDim = dim3{launch.grid.x, launch.grid.y, launch.grid.z};
  parameters.blockDim = dim3{launch.block.x, launch.block.y, launch.block.z};
  parameters.sharedMemBytes = launch.shared_bytes;
  parameters.kernelParams = subject.argument_pointers();
  return parameters;
}

}  // namespace

Burst::Burst(const Subject& subject, const Launch& launch, int length) : subject_(&subject) {
  cudaGraph_t graph = nullptr;
  check(cudaGraphCreate(&graph, 0), "create a graph");
  graph_.reset(graph);
  const cudaKernelNodeParams parameters = node_parameters(subject, launch);
  for (int i = 0; i < length; ++i) {
    cudaGraphNode_t node = nullptr;
    const cudaGraphNode_t* previous = i == 0 ? nullptr : &nodes_.back();
    check(cudaGraphAddKernelNode(&node, graph, previous, i == 0 ? 0 : 1, &parameters),
          "add a launch to a graph");
    nodes_.push_back(node);
  }
  cudaGraphExec_t executable = nullptr;
  check(cudaGraphInstantiate(&executable, graph), "instantiate a graph");
  executable_.reset(executable);
}

void Burst::retarget(const Launch& launch) {
  const cudaKernelNodeParams parameters = node_parameters(*subject_, launch);
  for (cudaGraphNode_t node : nodes_) {
    check(cudaGraphExecKernelNodeSetParams(executable_.get(), node, &parameters),
          "change a graph's launch");
  }
}

void Burst::enqueue(cudaStream_t stream) const {
  check(cudaGraphLaunch(executable_.get(), stream), "launch a graph");
}

Stopwatch::Stopwatch() {
  cudaStream_t stream = nullptr;
  check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), "create a stream");
  stream_.reset(stream);
  for (auto* owner : {&start_, &stop_}) {
    cudaEvent_t event = nullptr;
    check(cudaEventCreate(&event), "create an event");
    owner->reset(event);
  }
}

double Stopwatch::probe(const Subject& subject, const Launch& launch) {
  start();
  check(cudaLaunchKernel(subject.function, launch.grid, launch.block, subject.argument_pointers(),
                         launch.shared_bytes, stream_.get()),
        "launch the kernel");
  return stop();
}

double Stopwatch::sample(const Burst& burst, bool warm_up) {
  if (warm_up) {
    burst.enqueue(stream_.get());
  }
  start();
  burst.enqueue(stream_.get());
  return stop() / burst.length();
}

void Stopwatch::start() { check(cudaEventRecord(start_.get(), stream_.get()), "record an event"); }

double Stopwatch::stop() {
  float milliseconds = 0;
  check(cudaEventRecord(stop_.get(), stream_.get()), "record an event");
  check(cudaEventSynchronize(stop_.get()), "run the kernel");
  check(cudaEventElapsedTime(&milliseconds, start_.get(), stop_.get()), "read the time");
  return milliseconds * 1e6;
}

}  // namespace referee
