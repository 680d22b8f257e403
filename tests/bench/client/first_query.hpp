// A first query is measured in a process of its own, which this program starts from itself.
#pragma once

#include <functional>

namespace gridtune::bench {

struct Cost {
  double microseconds = 0;
  double private_kb = 0;
};

Cost cost_of(const std::function<void()>& action);

struct FirstQuery {
  Cost query;
  /// CUDA's loading of the kernel, which the first plain launch would pay as well.
  Cost loading;
};

/// launches.cu: creates a context, and then makes a `Kernel`'s first query.
FirstQuery first_query_on_gpu();

/// launches.cu: the CUfunction that the GPU's benchmarks launch; null if there is no GPU.
void* benchmarked_function();

}  // namespace gridtune::bench
