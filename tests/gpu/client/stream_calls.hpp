// The same calls on stream 0, compiled once for each --default-stream.
#pragma once

#include <gridtune/kernel.hpp>
#include <gridtune/served_kernel.hpp>

namespace gridtune::test {

using Doubling = Kernel<const float*, float*, int>;

/// Both launches set `y` to twice `x`, while the weights and the offset are zeros.
struct StreamCalls {
  void (*launch)(const Doubling& kernel, const float* x, float* y, int n);
  void (*launch_served)(const ServedKernel& mix, const float* x, const void* weights, float* y,
                        int n);
  void (*set_offset)(const ServedKernel& mix, float offset);
};

StreamCalls legacy_calls();
StreamCalls per_thread_calls();

}  // namespace gridtune::test
