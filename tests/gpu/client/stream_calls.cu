#include <cuda_bf16.h>

#include "tests/gpu/client/stream_calls.hpp"

namespace gridtune::test {
namespace {

void launch(const Doubling& kernel, const float* x, float* y, int n) {
  kernel.launch(n, nullptr, x, y, n);
}

void launch_served(const ServedKernel& mix, const float* x, const void* weights, float* y, int n) {
  mix.launch(n, nullptr, x, static_cast<const __nv_bfloat16*>(weights), y, __float2bfloat16(2), n);
}

void set_offset(const ServedKernel& mix, float offset) {
  mix.set_variable("offset", &offset, sizeof offset);
}

}  // namespace

#ifdef CUDA_API_PER_THREAD_DEFAULT_STREAM
StreamCalls per_thread_calls() { return {launch, launch_served, set_offset}; }
#else
StreamCalls legacy_calls() { return {launch, launch_served, set_offset}; }
#endif

}  // namespace gridtune::test
