// For the programs that `gridtune record` is tried on. They know nothing of gridtune.
#pragma once

#include <cstdio>
#include <cstdlib>
#include <vector>

inline void check(cudaError_t error) {
  if (error != cudaSuccess) {
    std::fprintf(stderr, "%s\n", cudaGetErrorString(error));
    std::exit(EXIT_FAILURE);
  }
}

template <class T>
T* on_device(const std::vector<T>& values) {
  T* memory = nullptr;
  check(cudaMalloc(&memory, values.size() * sizeof(T)));
  check(cudaMemcpy(memory, values.data(), values.size() * sizeof(T), cudaMemcpyHostToDevice));
  return memory;
}

inline float* ramp(int n) {
  std::vector<float> values(n);
  for (int i = 0; i < n; ++i) {
    values[i] = static_cast<float>(1 + (i % 97));
  }
  return on_device(values);
}

inline double sum_of(const float* memory, int n) {
  std::vector<float> values(n);
  check(cudaMemcpy(values.data(), memory, n * sizeof(float), cudaMemcpyDeviceToHost));
  double sum = 0;
  for (const float value : values) {
    sum += value;
  }
  return sum;
}

__device__ inline int thread_number() {
  return static_cast<int>((blockIdx.x * blockDim.x) + threadIdx.x);
}
