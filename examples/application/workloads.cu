#include <dot/dot.cuh>
#include <histogram/histogram.cuh>
#include <saxpy/saxpy.cuh>

#include <cmath>
#include <random>

#include <gridtune/kernel.hpp>

#include "device.hpp"
#include "workloads.hpp"

namespace example {
namespace {

const gridtune::Kernel tuned_dot{dot, dot_contract, DOT_FINGERPRINT};
const gridtune::Kernel tuned_histogram{histogram, histogram_contract, HISTOGRAM_FINGERPRINT};
const gridtune::Kernel tuned_saxpy{saxpy, saxpy_contract, SAXPY_FINGERPRINT};

/// Values in [0, limit).
template <class T>
std::vector<T> random_values(std::size_t n, double limit, unsigned seed) {
  std::mt19937 random{seed};
  std::vector<T> values(n);
  for (T& value : values) {
    value = static_cast<T>(static_cast<double>(random()) * 0x1p-32 * limit);
  }
  return values;
}

class Dot final : public Workload {
 public:
  Dot(const std::vector<float>& x, const std::vector<float>& y) : n_(x.size()), x_(x), y_(y) {
    for (std::size_t i = 0; i < n_; ++i) {
      expected_ += double{x[i]} * y[i];
    }
  }

  const char* name() const override { return dot_contract.name; }
  gridtune::Answer query() const override { return tuned_dot.query(n_); }
  std::string explain() const override { return tuned_dot.explain(); }

  void enqueue(const gridtune::Launch& launch, cudaStream_t stream) const override {
    tuned_dot.launch_with(launch, stream, x_.data(), y_.data(), sum_.data(), n_);
  }

  bool is_right(const gridtune::Launch& launch) override {
    sum_.assign({0.f});
    enqueue(launch, nullptr);
    return std::abs(sum_.to_host()[0] - expected_) <= tolerance * expected_;
  }

 private:
  static constexpr double tolerance = 2e-4;  // each block's atomic addition rounds

  std::size_t n_;
  DeviceArray<float> x_;
  DeviceArray<float> y_;
  DeviceArray<float> sum_{std::vector<float>(1)};
  double expected_ = 0;
};

class Histogram final : public Workload {
 public:
  explicit Histogram(const std::vector<unsigned char>& values)
      : n_(values.size()), values_(values) {
    for (const unsigned char value : values) {
      ++expected_[value];
    }
  }

  const char* name() const override { return histogram_contract.name; }
  gridtune::Answer query() const override { return tuned_histogram.query(n_); }
  std::string explain() const override { return tuned_histogram.explain(); }

  void enqueue(const gridtune::Launch& launch, cudaStream_t stream) const override {
    tuned_histogram.launch_with(launch, stream, values_.data(), bins_.data(), n_);
  }

  bool is_right(const gridtune::Launch& launch) override {
    bins_.assign(empty_bins());
    enqueue(launch, nullptr);
    return bins_.to_host() == expected_;
  }

 private:
  static std::vector<unsigned> empty_bins() { return std::vector<unsigned>(histogram_bins); }

  std::size_t n_;
  DeviceArray<unsigned char> values_;
  DeviceArray<unsigned> bins_{empty_bins()};
  std::vector<unsigned> expected_ = empty_bins();
};

class Saxpy final : public Workload {
 public:
  Saxpy(const std::vector<float>& x, const std::vector<float>& y)
      : initial_y_(y), expected_(y), x_(x), y_(y) {
    for (std::size_t i = 0; i < x.size(); ++i) {
      expected_[i] += a * x[i];
    }
  }

  const char* name() const override { return saxpy_contract.name; }
  gridtune::Answer query() const override { return tuned_saxpy.query(expected_.size()); }
  std::string explain() const override { return tuned_saxpy.explain(); }

  void enqueue(const gridtune::Launch& launch, cudaStream_t stream) const override {
    tuned_saxpy.launch_with(launch, stream, a, x_.data(), y_.data(), expected_.size());
  }

  bool is_right(const gridtune::Launch& launch) override {
    y_.assign(initial_y_);
    enqueue(launch, nullptr);
    return y_.to_host() == expected_;
  }

 private:
  static constexpr float a = 2;  // doubling is exact, so a fused multiply-add changes nothing

  std::vector<float> initial_y_;
  std::vector<float> expected_;
  DeviceArray<float> x_;
  DeviceArray<float> y_;
};

}  // namespace

std::vector<std::unique_ptr<Workload>> make_workloads(std::size_t n) {
  const auto x = random_values<float>(n, 1, 1);
  const auto y = random_values<float>(n, 1, 2);
  std::vector<std::unique_ptr<Workload>> workloads;
  workloads.push_back(std::make_unique<Dot>(x, y));
  workloads.push_back(
      std::make_unique<Histogram>(random_values<unsigned char>(n, histogram_bins, 3)));
  workloads.push_back(std::make_unique<Saxpy>(x, y));
  return workloads;
}

}  // namespace example
