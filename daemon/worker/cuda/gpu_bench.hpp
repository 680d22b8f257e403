// The worker's side of a `Bench`, on device 0. Its users need no CUDA headers.
#pragma once

#include <memory>
#include <variant>
#include <vector>

#include "client/compiler/rewritable_kernel.hpp"
#include "client/protocol/worker_messages.hpp"
#include "daemon/worker/kernels/kernel.hpp"

namespace gridtune::worker {

using Reply = std::variant<WorkerError, std::vector<KernelSpec>, Probe, Target, Prepared,
                           std::vector<Timing>, std::vector<Verdict>, std::vector<Counters>,
                           Disturbance, std::vector<Device>, GpuLoad, Compiled, RewriteOffer>;

class GpuBench {
 public:
  /// Starts CUDA, or throws `no_gpu`.
  GpuBench();
  GpuBench(const GpuBench&) = delete;
  GpuBench& operator=(const GpuBench&) = delete;
  ~GpuBench();

  [[nodiscard]] Probe probe() const;
  Target open(const Kernel& kernel);
  /// Answers prepare, screen, burst, verify, count and rewrites. Each prepares its problem first,
  /// unless that is the problem of the request before. `code` may be null unless it is rewritten.
  Reply run(const Kernel& kernel, const WorkerRequest& request, const RewritableKernel* code);
  /// Call this before a plugin unloads its kernels.
  void forget_kernels();
  /// That, and it frees all buffers.
  void free_memory();
  /// Whether another program is computing on the GPU.
  bool is_contended();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace gridtune::worker
