// Times a vector add of one element for each thread, beside one that is vectorised by hand.
//
//   gridtune record --tune --kernel 'plain*' -- gridtune-vector-add
//   gridtune run -- gridtune-vector-add by-hand
#include <cuda_fp16.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdio>

namespace {

template <class T>
struct alignas(16) Wide {
  static constexpr int count = 16 / sizeof(T);
  T lanes[count];
};

}  // namespace

template <class T>
__global__ void plain(const T* a, const T* b, T* sum, int n) {
  const int i = static_cast<int>((blockIdx.x * blockDim.x) + threadIdx.x);
  if (i < n) {
    sum[i] = a[i] + b[i];
  }
}

/// `n` counts vectors.
template <class T>
__global__ void by_hand(const Wide<T>* a, const Wide<T>* b, Wide<T>* sum, int n) {
  for (int i = static_cast<int>((blockIdx.x * blockDim.x) + threadIdx.x); i < n;
       i += static_cast<int>(gridDim.x * blockDim.x)) {
    Wide<T> x = a[i];
    const Wide<T> y = b[i];
    for (int lane = 0; lane < Wide<T>::count; ++lane) {
      x.lanes[lane] += y.lanes[lane];
    }
    sum[i] = x;
  }
}

namespace {

/// Launches in a graph follow each other without the host's delays.
template <class Launch>
float microseconds(cudaStream_t stream, Launch launch) {
  constexpr int launches = 20;
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t executable = nullptr;
  cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
  for (int i = 0; i < launches; ++i) {
    launch();
  }
  cudaStreamEndCapture(stream, &graph);
  cudaGraphInstantiate(&executable, graph);
  cudaEvent_t start = nullptr;
  cudaEvent_t stop = nullptr;
  cudaEventCreate(&start);
  cudaEventCreate(&stop);
  float least_ms = 1e9F;
  for (int round = 0; round < 5; ++round) {
    cudaEventRecord(start, stream);
    cudaGraphLaunch(executable, stream);
    cudaEventRecord(stop, stream);
    cudaEventSynchronize(stop);
    float ms = 0;
    cudaEventElapsedTime(&ms, start, stop);
    least_ms = std::min(least_ms, ms);
  }
  return least_ms * 1000 / launches;
}

template <class T>
void compare(const char* type, int power, bool with_hand) {
  const int n = 1 << power;
  cudaStream_t stream = nullptr;
  cudaStreamCreate(&stream);
  std::array<T*, 3> arrays{};
  for (T*& array : arrays) {
    cudaMalloc(&array, n * sizeof(T));
    cudaMemset(array, 0x31, n * sizeof(T));
  }
  const auto launch_plain = [&] {
    plain<<<n / 256, 256, 0, stream>>>(arrays[0], arrays[1], arrays[2], n);
  };
  cudaDeviceSynchronize();
  // This call loads the code.
  const auto start = std::chrono::steady_clock::now();
  launch_plain();
  const std::chrono::duration<double, std::milli> first = std::chrono::steady_clock::now() - start;
  std::printf("%s, 2^%d: a first call of %.2f ms, and then %.2f us", type, power, first.count(),
              microseconds(stream, launch_plain));
  int sms = 0;
  cudaDeviceGetAttribute(&sms, cudaDevAttrMultiProcessorCount, 0);
  const auto wide = [&](int i) { return reinterpret_cast<Wide<T>*>(arrays[i]); };
  const int vectors = n / Wide<T>::count;
  float best = 1e9F;
  for (int block = 128; with_hand && block <= 1024; block *= 2) {
    for (const int threads_per_sm : {1024, 2048, 8192, 1 << 20}) {
      const int grid = std::min(vectors, threads_per_sm * sms) / block;
      best = std::min(best, microseconds(stream, [&] {
                        by_hand<<<grid, block, 0, stream>>>(wide(0), wide(1), wide(2), vectors);
                      }));
    }
  }
  std::printf(with_hand ? "; by hand, at its best launch, %.2f us\n" : "\n", best);
  std::for_each(arrays.begin(), arrays.end(), cudaFree);
}

}  // namespace

int main(int words, char** /*word*/) {
  for (const int power : {22, 26}) {
    compare<float>("float", power, words > 1);
    compare<__half>("half", power, words > 1);
  }
  return cudaGetLastError() == cudaSuccess ? 0 : 1;
}
