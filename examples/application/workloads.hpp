// The example's kernels, each with its data and its right answer.
#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>
#include <memory>
#include <string>
#include <vector>

#include <gridtune/gridtune.hpp>

namespace example {

class Workload {
 public:
  virtual ~Workload() = default;

  [[nodiscard]] virtual const char* name() const = 0;
  /// What gridtune serves at this moment.
  [[nodiscard]] virtual gridtune::Answer query() const = 0;
  /// Why only the default is served; empty if winners are.
  [[nodiscard]] virtual std::string explain() const = 0;
  virtual void enqueue(const gridtune::Launch& launch, cudaStream_t stream) const = 0;
  /// Runs once from the initial data, and compares the result with the host's.
  [[nodiscard]] virtual bool is_right(const gridtune::Launch& launch) = 0;
};

/// dot, histogram and saxpy, over `n` elements.
std::vector<std::unique_ptr<Workload>> make_workloads(std::size_t n);

}  // namespace example
