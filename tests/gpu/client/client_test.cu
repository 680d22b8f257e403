// gridtune::Kernel and the device-side helpers, with tables written by the test.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <memory>
#include <vector>

#include <gridtune/device.cuh>
#include <gridtune/kernel.hpp>

#include "tests/gpu/client/winners.hpp"

using gridtune::contract;
using gridtune::Origin;
using gridtune::Policy;

constexpr size_t n = 100'003;

__global__ void count_visits(unsigned* visits, size_t count) {
  for (const size_t i : gridtune::grid_stride(count)) {
    atomicAdd(&visits[i], 1);
  }
}

__global__ void __launch_bounds__(128) count_visits_bounded(unsigned* visits, size_t count) {
  if (const size_t i = gridtune::global_index(); gridtune::in_bounds(i, count)) {
    atomicAdd(&visits[i], 1);
  }
}

// An opt-in lasts, so each test has a copy of its own.
template <int copy>
__global__ void count_visits_staged(unsigned* visits, size_t count) {
  extern __shared__ unsigned staging[];
  volatile unsigned& one = staging[16'383 - threadIdx.x];
  one = 1;
  for (const size_t i : gridtune::grid_stride(count)) {
    atomicAdd(&visits[i], one);
  }
}

template <unsigned threads>
__global__ void count_visits_with(unsigned* visits, size_t count) {
  if (const size_t i = (size_t{blockIdx.x} * threads) + threadIdx.x; i < count) {
    atomicAdd(&visits[i], 1);
  }
}

__global__ void count_tile_visits(unsigned* visits, size_t count, unsigned tiles) {
  for (size_t tile = blockIdx.x; tile < tiles; tile += gridDim.x) {
    if (const size_t i = (tile * blockDim.x) + threadIdx.x; i < count) {
      atomicAdd(&visits[i], 1);
    }
  }
}

namespace {

constexpr auto strided = contract("k").grid_stride();

class GpuClient : public testing::Test {
 protected:
  void SetUp() override {
    unsigned* memory = nullptr;
    if (const cudaError_t error = cudaMalloc(&memory, n * sizeof *memory); error != cudaSuccess) {
      GTEST_SKIP() << cudaGetErrorString(error);
    }
    visits_.reset(memory);
    ASSERT_EQ(cudaMemset(memory, 0, n * sizeof *memory), cudaSuccess);
    ASSERT_EQ(cudaDeviceSynchronize(), cudaSuccess);
  }

  template <class Function>
  void publish(Function* function, const gridtune::Contract& promised, const Policy& policy) {
    cudaFunction_t handle = nullptr;
    ASSERT_EQ(cudaGetFuncBySymbol(&handle, reinterpret_cast<const void*>(function)), cudaSuccess);
    winners_.publish(promised, handle, n, policy);
  }

  void expect_one_visit_each() const {
    std::vector<unsigned> host(n);
    ASSERT_EQ(cudaDeviceSynchronize(), cudaSuccess);
    ASSERT_EQ(cudaMemcpy(host.data(), visits_.get(), n * sizeof host[0], cudaMemcpyDeviceToHost),
              cudaSuccess);
    EXPECT_EQ(static_cast<size_t>(std::count(host.begin(), host.end(), 1U)), n);
  }

  gridtune::test::Winners winners_;
  std::unique_ptr<unsigned, cudaError_t (*)(void*)> visits_{nullptr, cudaFree};
};

TEST_F(GpuClient, LaunchesTheWinnerAndSkipsEmptyWork) {
  publish(count_visits, strided, Policy::capped(96, 0.5));
  const gridtune::Kernel tuned{count_visits, strided};
  EXPECT_TRUE(tuned.launch(0, nullptr, visits_.get(), 0).empty());
  const auto used = tuned.launch(n, nullptr, visits_.get(), n);
  EXPECT_EQ(used.origin, Origin::tuned) << tuned.explain();
  EXPECT_EQ(used.block.x, 96U);
  expect_one_visit_each();
}

TEST_F(GpuClient, AnotherFunctionUnderTheSameNameGetsTheDefault) {
  publish(count_visits, strided, Policy::capped(96, 0.5));
  const gridtune::Kernel other{count_tile_visits, strided};
  EXPECT_EQ(other.query(n).origin, Origin::default_launch);
  EXPECT_THAT(other.explain(), testing::HasSubstr("count_tile_visits"));
}

TEST_F(GpuClient, NeverGivesABlockThatTheFunctionCannotLaunch) {
  publish(count_visits_bounded, contract("k"), Policy::exact(512));
  const gridtune::Kernel tuned{count_visits_bounded, contract("k")};
  const auto l = tuned.query(n);
  EXPECT_EQ(l.block.x, 128U);
  count_visits_bounded<<<l.grid, l.block>>>(visits_.get(), n);
  expect_one_visit_each();
}

TEST_F(GpuClient, OptsInToLargeSharedMemory) {
  const gridtune::Kernel tuned{count_visits_staged<0>, strided.shared_bytes(64 << 10)};
  EXPECT_EQ(tuned.launch(n, nullptr, visits_.get(), n).shared_bytes, 64U << 10U);
  expect_one_visit_each();
}

TEST_F(GpuClient, AWinnerWithLargeSharedMemoryLaunchesWithPlainSyntax) {
  constexpr auto hungry = strided.shared_bytes(64 << 10);
  publish(count_visits_staged<1>, hungry, Policy::capped(128, 2));
  count_visits_staged<1><<<1, 128, 64 << 10>>>(visits_.get(), n);
  ASSERT_NE(cudaGetLastError(), cudaSuccess) << "it launches without an opt-in";
  const auto l = gridtune::Kernel{count_visits_staged<1>, hungry}.query(n);
  EXPECT_EQ(l.origin, Origin::tuned);
  count_visits_staged<1><<<l.grid, l.block, l.shared_bytes>>>(visits_.get(), n);
  EXPECT_EQ(cudaGetLastError(), cudaSuccess);
  expect_one_visit_each();
}

TEST_F(GpuClient, LaunchesTheInstanceOfTheWinningBlock) {
  constexpr auto listed = contract("k").blocks({64, 256});
  publish(count_visits_with<256>, listed, Policy::exact(64));
  const gridtune::Kernel tuned{
      gridtune::instance(256, count_visits_with<256>).instance(64, count_visits_with<64>), listed};
  EXPECT_EQ(tuned.launch(n, nullptr, visits_.get(), n).block.x, 64U);
  expect_one_visit_each();
}

TEST_F(GpuClient, AnArgumentComputedFromTheBlockIsRightUnderEveryServedLaunch) {
  gridtune::Kernel tuned{count_tile_visits, strided};
  for (const Policy& policy : {Policy::exact(32), Policy::capped(160, 1), Policy::exact(992),
                               Policy::capped(1024, 0.25)}) {
    publish(count_tile_visits, strided, policy);
    tuned.close();
    const auto l = tuned.query(n);
    EXPECT_EQ(l.block, policy.block) << tuned.explain();
    ASSERT_EQ(cudaMemset(visits_.get(), 0, n * sizeof(unsigned)), cudaSuccess);
    tuned.launch_with(l, nullptr, visits_.get(), n, (n + l.block.x - 1) / l.block.x);
    expect_one_visit_each();
  }
}

TEST_F(GpuClient, AFirstLaunchCanBeCapturedIntoAGraph) {
  cudaStream_t stream = nullptr;
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t executable = nullptr;
  ASSERT_EQ(cudaStreamCreate(&stream), cudaSuccess);
  ASSERT_EQ(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal), cudaSuccess);
  gridtune::Kernel{count_visits_staged<2>, strided.shared_bytes(64 << 10)}.launch(n, stream,
                                                                                  visits_.get(), n);
  ASSERT_EQ(cudaStreamEndCapture(stream, &graph), cudaSuccess);
  ASSERT_EQ(cudaGraphInstantiate(&executable, graph, 0), cudaSuccess);
  ASSERT_EQ(cudaGraphLaunch(executable, stream), cudaSuccess);
  expect_one_visit_each();
  cudaGraphExecDestroy(executable);
  cudaGraphDestroy(graph);
  cudaStreamDestroy(stream);
}

}  // namespace
