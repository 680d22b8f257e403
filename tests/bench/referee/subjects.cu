#include <dot/dot.cuh>
#include <gelu/gelu.cuh>
#include <histogram/histogram.cuh>
#include <saxpy/saxpy.cuh>
#include <softmax_rows/softmax_rows.cuh>
#include <spmv_csr/sample_matrix.cuh>
#include <spmv_csr/spmv_csr.cuh>
#include <stencil3d/stencil3d.cuh>
#include <transpose/transpose.cuh>
#include <vector_add/vector_add.cuh>

#include <tuple>

#include <gridtune/rules.hpp>

#include "slow_kernel/quadratic_map.cuh"
#include "subject.hpp"

namespace referee {
namespace {

// Enough threads to fill any GPU; the kernels that prepare data all stride.
constexpr unsigned fill_blocks = 2048;
constexpr unsigned fill_threads = 256;

template <class T>
__global__ void fill_uniform(T* values, size_t count, float low, float high, size_t seed) {
  for (const size_t i : gridtune::grid_stride(count)) {
    // SplitMix64
    size_t bits = (i + (seed << 40)) * 0x9e3779b97f4a7c15;
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
    values[i] = static_cast<T>(low + (high - low) * static_cast<float>(bits >> 40) * 0x1p-24f);
  }
}

class Builder {
 public:
  explicit Builder(gridtune::Size size) { subject_.size = size; }

  template <class T = float>
  T* array(size_t count, float low = 0, float high = 1) {
    T* values = nullptr;
    check(cudaMalloc(&values, count * sizeof(T)), "allocate a buffer");
    subject_.memory.emplace_back(values);
    fill_uniform<<<fill_blocks, fill_threads>>>(values, count, low, high, subject_.memory.size());
    return values;
  }

  template <class... Parameters, class... Arguments>
  Subject bind(void (*kernel)(Parameters...), const gridtune::Contract& contract,
               Arguments... arguments) {
    check(cudaGetLastError(), "prepare the data");
    check(cudaDeviceSynchronize(), "prepare the data");
    const auto values = std::make_shared<std::tuple<Parameters...>>(arguments...);
    std::apply([this](auto&... value) { subject_.arguments = {static_cast<void*>(&value)...}; },
               *values);
    subject_.argument_values = values;
    subject_.function = reinterpret_cast<const void*>(kernel);
    subject_.contract = gridtune::complete(contract);
    return std::move(subject_);
  }

 private:
  Subject subject_;
};

CsrMatrix make_matrix(Builder& data, int rows) {
  const size_t entries = static_cast<size_t>(rows) * sample_row_length;
  int* row_starts = data.array<int>(rows + 1);
  int* columns = data.array<int>(entries);
  build_sample_matrix<<<fill_blocks, fill_threads>>>(row_starts, columns, rows);
  return {row_starts, columns, data.array(entries), rows};
}

}  // namespace

Subject make_subject(const std::string& kernel, gridtune::Size size) {
  const size_t n = size.x * size.y * size.z;
  Builder data{size};
  if (kernel == "vector_add") {
    return data.bind(vector_add, vector_add_contract, data.array(n), data.array(n), data.array(n),
                     n);
  }
  if (kernel == "saxpy") {
    return data.bind(saxpy, saxpy_contract, 2.f, data.array(n), data.array(n), n);
  }
  if (kernel == "gelu") {
    return data.bind(gelu, gelu_contract, data.array<__half>(n, -4, 4), data.array<__half>(n), n);
  }
  if (kernel == "dot") {
    return data.bind(dot, dot_contract, data.array(n), data.array(n), data.array(1), n);
  }
  if (kernel == "histogram") {
    return data.bind(histogram, histogram_contract, data.array<unsigned char>(n, 0, histogram_bins),
                     data.array<unsigned>(histogram_bins), n);
  }
  if (kernel == "transpose") {
    return data.bind(transpose, transpose_contract, data.array(n), data.array(n), size.x, size.y);
  }
  if (kernel == "stencil3d") {
    const float weights[] = {0.4f, 0.15f, 0.1f, 0.05f};
    check(cudaMemcpyToSymbol(stencil3d_weights, weights, sizeof weights), "set the weights");
    return data.bind(stencil3d, stencil3d_contract, data.array(n), data.array(n), size.x, size.y,
                     size.z);
  }
  if (kernel == "spmv_csr") {
    return data.bind(spmv_csr, spmv_csr_contract, make_matrix(data, static_cast<int>(n)),
                     data.array(n), data.array(n));
  }
  if (kernel == "softmax_rows") {
    return data.bind(softmax_rows, softmax_rows_contract, data.array(n, -4, 4), data.array(n),
                     size.x, size.y);
  }
  if (kernel == "quadratic_map") {
    return data.bind(quadratic_map, quadratic_map_contract, data.array(n, -2, 0), data.array(n), n);
  }
  throw std::invalid_argument("the referee has no kernel named " + kernel);
}

}  // namespace referee
