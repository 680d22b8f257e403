// One launch of each kind that cannot be replayed, and one that can. It is built for per-thread
// streams, and starts a copy of itself.
#include <sys/wait.h>
#include <unistd.h>

#include <array>

#include "tests/gpu/test_program.cuh"

constexpr int n = 1 << 16;
constexpr int block = 256;

__global__ void plain(float* y) { y[thread_number()] += 1; }
__global__ void textured(cudaTextureObject_t texture, float* y) {
  y[thread_number()] = tex1Dfetch<float>(texture, thread_number());
}
__global__ void on_host(float* y) { y[thread_number()] = 1; }
__global__ void in_graph(float* y) { y[thread_number()] += 2; }
__global__ void cooperative(float* y) { y[thread_number()] += 3; }
__global__ void clustered(float* y) { y[thread_number()] += 4; }
__global__ void too_large(float* y) { y[thread_number()] += 5; }
__global__ void through_ipc(float* y) { y[thread_number()] += 6; }

void launch_textured(float* y) {
  cudaResourceDesc resource{};
  resource.resType = cudaResourceTypeLinear;
  resource.res.linear = {ramp(n), cudaCreateChannelDesc<float>(), n * sizeof(float)};
  const cudaTextureDesc reading{};
  cudaTextureObject_t texture = 0;
  check(cudaCreateTextureObject(&texture, &resource, &reading, nullptr));
  textured<<<n / block, block>>>(texture, y);
}

void launch_graph(float* y) {
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t executable = nullptr;
  check(cudaStreamBeginCapture(cudaStreamPerThread, cudaStreamCaptureModeGlobal));
  in_graph<<<n / block, block>>>(y);
  in_graph<<<n / block, block>>>(y);
  check(cudaStreamEndCapture(cudaStreamPerThread, &graph));
  check(cudaGraphInstantiate(&executable, graph));
  for (int launch = 0; launch < 1000; ++launch) {
    check(cudaGraphLaunch(executable, cudaStreamPerThread));
  }
}

/// Only from compute capability 9.0 on.
void launch_clusters(float* y) {
  cudaLaunchAttribute clusters{cudaLaunchAttributeClusterDimension};
  clusters.val.clusterDim = {2, 1, 1};
  const cudaLaunchConfig_t config{n / block, block, 0, nullptr, &clusters, 1};
  if (cudaLaunchKernelEx(&config, clustered, y) != cudaSuccess) {
    cudaGetLastError();
  }
}

void share_with_child(const char* program, float* y) {
  cudaIpcMemHandle_t handle{};
  std::array<int, 2> ends{};
  check(cudaIpcGetMemHandle(&handle, y));
  check(cudaDeviceSynchronize());
  if (::pipe(ends.data()) != 0 || ::write(ends[1], &handle, sizeof handle) != sizeof handle) {
    std::exit(EXIT_FAILURE);
  }
  if (::fork() == 0) {
    ::dup2(ends[0], STDIN_FILENO);
    ::execl(program, program, "child", nullptr);
    ::_exit(EXIT_FAILURE);
  }
  ::wait(nullptr);
}

int main(int argc, char** argv) {
  if (cudaIpcMemHandle_t handle{}; argc > 1 && ::read(STDIN_FILENO, &handle, sizeof handle) > 0) {
    void* shared = nullptr;
    check(cudaIpcOpenMemHandle(&shared, handle, cudaIpcMemLazyEnablePeerAccess));
    through_ipc<<<n / block, block>>>(static_cast<float*>(shared));
    check(cudaDeviceSynchronize());
    return 0;
  }
  float* y = ramp(n);
  float* pinned = nullptr;
  check(cudaMallocHost(&pinned, n * sizeof(float)));
  float* pooled = nullptr;
  check(cudaMallocAsync(&pooled, n * sizeof(float), nullptr));
  check(cudaMemsetAsync(pooled, 0, n * sizeof(float)));
  std::array<void*, 1> arguments{&y};

  launch_textured(y);
  on_host<<<n / block, block>>>(pinned);
  launch_graph(y);
  check(cudaLaunchCooperativeKernel(cooperative, 16, block, arguments.data()));
  launch_clusters(y);
  too_large<<<n / block, block>>>(ramp(64 * n));
  plain<<<n / block, block>>>(pooled);
  share_with_child(argv[0], y);
  std::printf("%.0f\n", sum_of(y, n) + sum_of(pooled, n));
  return 3;
}
