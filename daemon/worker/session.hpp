#pragma once

#include <future>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "daemon/worker/cuda/gpu_bench.hpp"
#include "daemon/worker/cuda/nvml.hpp"
#include "daemon/worker/kernels/plugin.hpp"

namespace gridtune::worker {

/// Answers requests. It loads each plugin once, and starts CUDA when a request first needs it.
class Session {
 public:
  Reply answer(const WorkerRequest& request);

 private:
  Plugin& plugin(const std::string& path);
  Compiled compile(const WorkerRequest& request);
  /// Of the request's kernel or variant. The last one is kept.
  const RewritableKernel& rewritable(const WorkerRequest& request);
  const Kernel& kernel(const WorkerRequest& request);
  GpuBench& gpu();
  /// NVML starts on a thread of its own, while CUDA does.
  const std::shared_future<Nvml>& nvml();
  std::vector<Device> devices();
  Disturbance disturbance();
  template <class Answer>
  Answer with_driver_release(Answer answer);

  std::map<std::string, std::unique_ptr<Plugin>> plugins_;
  std::optional<RewritableKernel> rewritable_;
  std::tuple<std::string, Parameters, std::uint32_t> rewritable_of_;  // and the architecture
  std::unique_ptr<GpuBench> gpu_;
  std::shared_future<Nvml> nvml_;
};

}  // namespace gridtune::worker
