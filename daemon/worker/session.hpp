#pragma once

#include <map>
#include <memory>
#include <string>
#include <variant>
#include <vector>

#include "failure.hpp"
#include "gpu_bench.hpp"
#include "plugin_library.hpp"

namespace gridtune::worker {

using Reply = std::variant<WorkerError, std::vector<KernelSpec>, Probe, Target, Prepared,
                           std::vector<Timing>, std::vector<Verdict>, std::vector<Counters>>;

/// Answers requests. It loads each plugin once, and starts CUDA when a request first needs it.
class Session {
 public:
  Reply answer(const WorkerRequest& request);

 private:
  const PluginLibrary& plugin(const std::string& path);
  PluginKernel kernel(const WorkerRequest& request);
  GpuBench& gpu();

  std::map<std::string, PluginLibrary> plugins_;
  std::unique_ptr<GpuBench> gpu_;
};

}  // namespace gridtune::worker
