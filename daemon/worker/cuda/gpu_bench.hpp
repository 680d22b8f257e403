// The worker's side of a `Bench`, on device 0. Its users need no CUDA headers.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "client/protocol/worker_messages.hpp"
#include "daemon/worker/kernels/plugin.hpp"

namespace gridtune::worker {

/// Every call prepares its problem, unless that is the one from the call before.
class GpuBench {
 public:
  /// Starts CUDA, or throws `no_gpu`.
  GpuBench();
  GpuBench(const GpuBench&) = delete;
  GpuBench& operator=(const GpuBench&) = delete;
  ~GpuBench();

  [[nodiscard]] Probe probe() const;
  Target open(const PluginKernel& kernel);
  Prepared prepare(const PluginKernel& kernel, const Problem& problem);
  std::vector<Timing> screen(const PluginKernel& kernel, const Problem& problem,
                             std::span<const Launch> launches, std::uint32_t warm_ups,
                             std::uint32_t rounds);
  std::vector<Timing> burst(const PluginKernel& kernel, const Problem& problem,
                            std::span<const Burst> bursts, std::uint32_t rounds);
  std::vector<Verdict> verify(const PluginKernel& kernel, const Problem& problem,
                              std::span<const Launch> launches);
  std::vector<Counters> count(const PluginKernel& kernel, const Problem& problem,
                              std::span<const Launch> launches);
  /// Before their plugin unloads them.
  void forget_kernels();
  /// Whether another program is computing on the GPU.
  bool sees_neighbour();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace gridtune::worker
