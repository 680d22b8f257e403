// A program whose kernels allow no other launch, but gain from rewrites. It prints a digest of what
// they have computed. With "others", it launches them in other ways too. With "beside", it begins
// beside a kernel that waits for the program.
#include <cstdio>
#include <numeric>
#include <string_view>

#include "tests/gpu/test_program.cuh"

constexpr int n = 1 << 23;
constexpr int block = 32;
constexpr int large_shared_bytes = 50'000;

__constant__ unsigned factors[4];
__device__ unsigned launches;

/// Its block is a literal, and far too small.
__global__ void scale(unsigned* values, int count, int period) {
  const int i = static_cast<int>((blockIdx.x * block) + threadIdx.x);
  if (i < count) {
    values[i] = values[i] * factors[(i / period) % 4] + 1;
  }
  if (i == 0) {
    ++launches;
  }
}

__global__ void reverse(unsigned* values) {
  extern __shared__ unsigned tile[];
  unsigned* const own = values + (size_t{blockIdx.x} * blockDim.x);
  tile[threadIdx.x] = own[threadIdx.x];
  __syncthreads();
  own[threadIdx.x] = tile[blockDim.x - 1 - threadIdx.x] + threadIdx.x;
}

/// Sets the flag to 2 if it has to give up.
__global__ void await(volatile int* flag) {
  constexpr long long most_cycles = 6'000'000'000;
  for (const long long start = clock64(); *flag == 0;) {
    if (clock64() - start > most_cycles) {
      *flag = 2;
    }
  }
}

/// Like any such program, it loads its kernel beforehand.
void launch_beside_a_waiting_kernel(unsigned* values) {
  cudaFuncAttributes unused{};
  check(cudaFuncGetAttributes(&unused, scale));
  int* flag = nullptr;
  check(cudaMallocHost(&flag, sizeof(int)));
  *flag = 0;
  await<<<1, 1>>>(flag);
  scale<<<n / block, block>>>(values, n, 1000);
  std::printf("the flag was %d\n", *static_cast<volatile int*>(flag));
  *flag = 1;
}

int main(int words, char** word) {
  const std::string_view manner = words > 1 ? word[1] : "";
  std::vector<unsigned> all(n);
  std::iota(all.begin(), all.end(), 1);
  unsigned* const values = on_device(all);
  if (manner == "beside") {
    launch_beside_a_waiting_kernel(values);
  }
  for (unsigned round = 0; round < 20; ++round) {
    const unsigned next[] = {3, 5, 7, (2 * round) + 1};
    check(cudaMemcpyToSymbol(factors, next, sizeof next));
    scale<<<n / block, block>>>(values, n, 1000);
    reverse<<<n / block, block, block * sizeof(unsigned)>>>(values);
  }
  if (manner == "others") {
    scale<<<n / block, block>>>(values, n, 77);
    scale<<<(n / block) - 1, block>>>(values, n - 50, 1000);
    reverse<<<n / block, block, large_shared_bytes>>>(values);
    std::printf("%d\n", cudaGetLastError());
    check(cudaFuncSetAttribute(reverse, cudaFuncAttributeMaxDynamicSharedMemorySize,
                               large_shared_bytes));
    reverse<<<n / block, block, large_shared_bytes>>>(values);
    check(cudaGetLastError());
  }
  unsigned counted = 0;
  check(cudaMemcpyFromSymbol(&counted, launches, sizeof counted));
  check(cudaMemcpy(all.data(), values, n * sizeof(unsigned), cudaMemcpyDeviceToHost));
  const auto mix = [](unsigned long long digest, unsigned each) {
    return (digest * 1'000'003) + each;
  };
  std::printf("%llx after %u\n", std::accumulate(all.begin(), all.end(), 0ULL, mix), counted);
}
