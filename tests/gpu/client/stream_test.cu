// What stream 0 means to Kernel and ServedKernel, with translation units of both kinds.
#include <cuda_fp16.h>
#include <gmock/gmock.h>

#include <memory>
#include <optional>
#include <vector>

#include "tests/gpu/client/stream_calls.hpp"
#include "tests/gpu/client/stream_manifest.hpp"

constexpr int n = 4096;

__global__ void twice(const float* x, float* y, int count) {
  if (const int i = static_cast<int>((blockIdx.x * blockDim.x) + threadIdx.x); i < count) {
    y[i] = 2 * x[i];
  }
}

/// One thread, which needs no other to go on. A billion cycles take about half a second.
__global__ void fill_late(float* x, float value, long long cycles) {
  for (const long long start = clock64(); clock64() - start < cycles;) {
  }
  for (int i = 0; i < n; ++i) {
    x[i] = value;
  }
}

namespace gridtune::test {
namespace {

using testing::Each;

constexpr long long slow = 2'000'000'000;

class GpuStreams : public testing::Test {
 protected:
  void SetUp() override {
    float* memory = nullptr;
    if (const cudaError_t error = cudaMalloc(&memory, 3 * bytes); error != cudaSuccess) {
      GTEST_SKIP() << cudaGetErrorString(error);
    }
    memory_.reset(memory);
    x_ = memory;
    y_ = x_ + n;
    weights_ = y_ + n;
    ASSERT_EQ(cudaMemset(memory, 0, 3 * bytes), cudaSuccess);
    ASSERT_EQ(cudaStreamCreate(&side_), cudaSuccess);
    mix_.emplace(tuned_mix());
    // Loading a kernel may wait for the whole device, so each runs once beforehand.
    fill_late<<<1, 1>>>(x_, 1, 0);
    launch(legacy_calls(), true);
    launch(legacy_calls(), false);
    reset();
  }

  void TearDown() override {
    if (side_ != nullptr) {
      EXPECT_EQ(cudaDeviceSynchronize(), cudaSuccess);
      cudaStreamDestroy(side_);
    }
    doubling_.close();
  }

  /// Makes `x` ones and `y` zeros.
  void reset() const {
    fill_late<<<1, 1>>>(x_, 1, 0);
    fill_late<<<1, 1>>>(y_, 0, 0);
    ASSERT_EQ(cudaDeviceSynchronize(), cudaSuccess);
  }

  void launch(const StreamCalls& calls, bool served) const {
    served ? calls.launch_served(*mix_, x_, weights_, y_, n) : calls.launch(doubling_, x_, y_, n);
  }

  [[nodiscard]] std::vector<float> result() const {
    std::vector<float> values(n);
    EXPECT_EQ(cudaDeviceSynchronize(), cudaSuccess);
    EXPECT_EQ(cudaMemcpy(values.data(), y_, bytes, cudaMemcpyDeviceToHost), cudaSuccess);
    return values;
  }

  static constexpr std::size_t bytes = n * sizeof(float);

  std::unique_ptr<float, cudaError_t (*)(void*)> memory_{nullptr, cudaFree};
  float* x_ = nullptr;
  float* y_ = nullptr;
  void* weights_ = nullptr;
  cudaStream_t side_ = nullptr;  // a blocking one, which the legacy stream waits for
  std::optional<ServedKernel> mix_;
  Doubling doubling_{twice, contract("twice")};
};

TEST_F(GpuStreams, OnlyTheLegacyStreamWaitsForAnotherStream) {
  for (const bool served : {true, false}) {
    SCOPED_TRACE(served ? "ServedKernel" : "Kernel");
    reset();
    fill_late<<<1, 1, 0, side_>>>(x_, 3, slow);
    launch(legacy_calls(), served);
    EXPECT_THAT(result(), Each(6));

    reset();
    fill_late<<<1, 1, 0, side_>>>(x_, 3, slow);
    launch(per_thread_calls(), served);
    EXPECT_THAT(result(), Each(2)) << "it waited, so it was on the legacy stream";

    reset();
    fill_late<<<1, 1, 0, cudaStreamPerThread>>>(x_, 4, slow);
    launch(per_thread_calls(), served);
    EXPECT_THAT(result(), Each(8));
  }
}

TEST_F(GpuStreams, ALaunchOnThePerThreadStreamIsCapturedWithIt) {
  for (const bool served : {true, false}) {
    SCOPED_TRACE(served ? "ServedKernel" : "Kernel");
    reset();
    ASSERT_EQ(cudaStreamBeginCapture(cudaStreamPerThread, cudaStreamCaptureModeGlobal),
              cudaSuccess);
    fill_late<<<1, 1, 0, cudaStreamPerThread>>>(x_, 5, 0);
    EXPECT_NO_THROW(launch(per_thread_calls(), served));
    cudaGraph_t graph = nullptr;
    ASSERT_EQ(cudaStreamEndCapture(cudaStreamPerThread, &graph), cudaSuccess);
    EXPECT_THAT(result(), Each(0));
    cudaGraphExec_t executable = nullptr;
    ASSERT_EQ(cudaGraphInstantiate(&executable, graph, 0), cudaSuccess);
    EXPECT_EQ(cudaGraphLaunch(executable, side_), cudaSuccess);
    EXPECT_THAT(result(), Each(10));
    cudaGraphExecDestroy(executable);
    cudaGraphDestroy(graph);
  }
}

TEST_F(GpuStreams, SettingAVariableWaitsForTheCallersDefaultStreamAlone) {
  fill_late<<<1, 1, 0, cudaStreamPerThread>>>(x_, 3, slow);
  launch(per_thread_calls(), true);
  per_thread_calls().set_offset(*mix_, 100);
  EXPECT_THAT(result(), Each(6));

  fill_late<<<1, 1, 0, side_>>>(x_, 3, slow);
  per_thread_calls().set_offset(*mix_, 200);
  EXPECT_EQ(cudaStreamQuery(side_), cudaErrorNotReady);
  legacy_calls().set_offset(*mix_, 300);
  EXPECT_EQ(cudaStreamQuery(side_), cudaSuccess);
  launch(per_thread_calls(), true);
  EXPECT_THAT(result(), Each(306));
}

TEST_F(GpuStreams, HalfIsRefusedWhereBfloat16IsDeclared) {
  EXPECT_THROW(mix_->launch(n, nullptr, x_, weights_, y_, __float2half(1), n), Exception);
}

}  // namespace
}  // namespace gridtune::test
