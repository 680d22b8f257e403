// Multiplies two matrices with the kernel that `gridtune tune matmul` has chosen. A plain C++
// compiler builds this: the kernel arrives as a cubin.
#include <cuda_runtime_api.h>

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <stdexcept>
#include <vector>

#include <gridtune/served_kernel.hpp>

namespace {

using Clock = std::chrono::steady_clock;
using DeviceMatrix = std::unique_ptr<float, cudaError_t (*)(void*)>;

void check(cudaError_t error) {
  if (error != cudaSuccess) {
    throw std::runtime_error(cudaGetErrorString(error));
  }
}

DeviceMatrix upload(const std::vector<float>& values) {
  void* memory = nullptr;
  check(cudaMalloc(&memory, values.size() * sizeof(float)));
  DeviceMatrix matrix{static_cast<float*>(memory), cudaFree};
  check(cudaMemcpy(memory, values.data(), values.size() * sizeof(float), cudaMemcpyHostToDevice));
  return matrix;
}

/// Small whole numbers, so that every order of summing gives the same bits.
std::vector<float> sample_matrix(std::size_t side, std::size_t period) {
  std::vector<float> values(side * side);
  for (std::size_t i = 0; i < values.size(); ++i) {
    values[i] = static_cast<float>(i % period);
  }
  return values;
}

/// Looks at one element in each row.
bool is_product(const std::vector<float>& a, const std::vector<float>& b,
                const std::vector<float>& c, std::size_t side) {
  for (std::size_t row = 0; row < side; ++row) {
    const std::size_t column = (side - 1) - (row * 7 % side);
    float sum = 0;
    for (std::size_t i = 0; i < side; ++i) {
      sum += a[(row * side) + i] * b[(i * side) + column];
    }
    if (sum != c[(row * side) + column]) {
      return false;
    }
  }
  return true;
}

double milliseconds_since(Clock::time_point start) {
  return std::chrono::duration<double, std::milli>(Clock::now() - start).count();
}

}  // namespace

int main(int argc, char** argv) try {
  const int n = argc > 1 ? std::stoi(argv[1]) : 2000;
  const std::vector<float> a = sample_matrix(n, 7);
  const std::vector<float> b = sample_matrix(n, 5);
  std::vector<float> c(a.size());
  const DeviceMatrix device_a = upload(a);
  const DeviceMatrix device_b = upload(b);
  const DeviceMatrix device_c = upload(c);

  const Clock::time_point start = Clock::now();
  const gridtune::ServedKernel matmul{"matmul"};
  const auto launch = [&] {
    return matmul.launch({n, n, n}, nullptr, device_a.get(), device_b.get(), device_c.get(), n, n,
                         n);
  };
  const gridtune::VariantAnswer used = launch();
  const double first_ms = milliseconds_since(start);

  constexpr int repeats = 20;
  check(cudaDeviceSynchronize());
  const Clock::time_point warm = Clock::now();
  for (int i = 0; i < repeats; ++i) {
    launch();
  }
  check(cudaDeviceSynchronize());
  const double each_ms = milliseconds_since(warm) / repeats;

  check(cudaMemcpy(c.data(), device_c.get(), c.size() * sizeof(float), cudaMemcpyDeviceToHost));
  const bool right = is_product(a, b, c, n);
  std::printf("%s launch, %lldx%lld sums a thread: %.3f ms, and %s\n",
              gridtune::to_string(used.origin), used.integer("ROWS"), used.integer("COLUMNS"),
              each_ms, right ? "right" : "WRONG");
  std::printf("opening it, loading it and its first launch call: %.2f ms\n", first_ms);
  return right ? EXIT_SUCCESS : EXIT_FAILURE;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return EXIT_FAILURE;
}
