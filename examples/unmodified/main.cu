// A program that knows nothing of gridtune, for `gridtune record --tune` and `gridtune run`.
// It smooths a signal, and prints a checksum and the time that it took.
#include <chrono>
#include <cstdio>
#include <numeric>
#include <vector>

__global__ void fill(float* x, int n) {
  const int i = static_cast<int>((blockIdx.x * blockDim.x) + threadIdx.x);
  if (i < n) {
    x[i] = static_cast<float>(i % 97);
  }
}

__global__ void blur(const float* x, float* y, int n) {
  const int step = static_cast<int>(gridDim.x * blockDim.x);
  for (int i = static_cast<int>((blockIdx.x * blockDim.x) + threadIdx.x) + 1; i < n - 1;
       i += step) {
    y[i] = (x[i - 1] + x[i] + x[i + 1]) / 3;
  }
}

int main() {
  constexpr int n = 1 << 24;
  float* x = nullptr;
  float* y = nullptr;
  cudaMalloc(&x, n * sizeof(float));
  cudaMalloc(&y, n * sizeof(float));
  fill<<<n / 256, 256>>>(x, n);
  fill<<<n / 256, 256>>>(y, n);
  cudaDeviceSynchronize();

  const auto start = std::chrono::steady_clock::now();
  for (int pass = 0; pass < 1000; ++pass) {
    blur<<<128, 256>>>(x, y, n);
    std::swap(x, y);
  }
  cudaDeviceSynchronize();
  const std::chrono::duration<double, std::milli> took = std::chrono::steady_clock::now() - start;

  std::vector<float> result(n);
  if (const cudaError_t error =
          cudaMemcpy(result.data(), x, n * sizeof(float), cudaMemcpyDeviceToHost);
      error != cudaSuccess) {
    std::fprintf(stderr, "%s\n", cudaGetErrorString(error));
    return 1;
  }
  std::printf("checksum %.3f in %.0f ms\n", std::accumulate(result.begin(), result.end(), 0.0),
              took.count());
}
