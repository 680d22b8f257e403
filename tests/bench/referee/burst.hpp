// The referee's clock: back-to-back launches in a CUDA graph, between two events.
#pragma once

#include <vector>

#include "subject.hpp"

namespace referee {

class Burst {
 public:
  Burst(const Subject& subject, const Launch& launch, int length);

  /// Changes the launch, which costs much less than building another graph.
  void retarget(const Launch& launch);

  void enqueue(cudaStream_t stream) const;
  [[nodiscard]] int length() const { return static_cast<int>(nodes_.size()); }

 private:
  const Subject* subject_;
  Owner<cudaGraph_t, cudaGraphDestroy> graph_;
  Owner<cudaGraphExec_t, cudaGraphExecDestroy> executable_;
  std::vector<cudaGraphNode_t> nodes_;
};

class Stopwatch {
 public:
  Stopwatch();

  /// One plain launch, in nanoseconds. It reads several microseconds too high.
  double probe(const Subject& subject, const Launch& launch);

  /// Nanoseconds per launch. A warm-up burst first gives the cache this launch's own pattern, and
  /// keeps the GPU busy while the host submits the timed one.
  double sample(const Burst& burst, bool warm_up = true);

 private:
  void start();
  double stop();

  Owner<cudaStream_t, cudaStreamDestroy> stream_;
  Owner<cudaEvent_t, cudaEventDestroy> start_;
  Owner<cudaEvent_t, cudaEventDestroy> stop_;
};

}  // namespace referee
