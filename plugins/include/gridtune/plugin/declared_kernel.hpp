// One kernel of a plugin, and its face towards the C ABI.
#pragma once

#include <algorithm>
#include <cstdint>
#include <exception>
#include <functional>
#include <optional>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include <gridtune/contract.hpp>
#include <gridtune/plugin/results.hpp>

namespace gridtune::detail {

/// Turns an exception into the ABI's kind of failure: a message, kept in `message`, or else null.
template <class Action>
const char* message_of(std::string& message, Action&& action) noexcept {
  try {
    try {
      action();
      return nullptr;
    } catch (const std::exception& error) {
      message = error.what();
      return message.c_str();
    }
  } catch (...) {
    return "the plugin threw an exception that has no message";
  }
}

/// It stays where it is once `publish` has handed out pointers into it.
struct DeclaredKernel {
  Contract contract;
  std::string name;
  std::string fingerprint;
  std::vector<const void*> functions;
  std::vector<std::uint32_t> function_threads;
  std::optional<std::pair<Size, Size>> range;
  std::vector<gridtune_size> sizes;
  double relative_tolerance = -1;  // the usual value of each type
  double absolute_tolerance = 0;
  std::function<void(Size, const Launch&, const gridtune_host&)> declare;
  std::function<void(Size, const Launch&, const Results&)> check;  ///< throws to reject

  const gridtune_plugin_kernel* publish() {
    if (!declare) {
      reject("it has no arguments()");
    }
    contract.name = name.c_str();
    abi_.struct_size = sizeof abi_;
    abi_.self = this;
    abi_.contract = &contract;
    abi_.fingerprint = fingerprint.empty() ? nullptr : fingerprint.c_str();
    abi_.functions = functions.data();
    abi_.function_threads = function_threads.data();
    abi_.function_count = static_cast<std::uint32_t>(functions.size());
    const auto [min, max] = range ? *range : implied_range();
    abi_.min_size = min;
    abi_.max_size = max;
    abi_.sizes = sizes.data();
    abi_.size_count = static_cast<std::uint32_t>(sizes.size());
    abi_.relative_tolerance = relative_tolerance;
    abi_.absolute_tolerance = absolute_tolerance;
    abi_.declare = call_declare;
    abi_.check = check ? call_check : nullptr;
    return &abi_;
  }

  [[noreturn]] void reject(const std::string& problem) const {
    throw std::invalid_argument("kernel " + name + ": " + problem);
  }

 private:
  // From a few blocks' worth of work to arrays that are larger than an L2 cache.
  static constexpr std::uint64_t usual_min_size = 1 << 10;
  static constexpr std::uint64_t usual_max_size = 1 << 24;

  [[nodiscard]] std::pair<Size, Size> implied_range() const {
    if (sizes.empty()) {
      if (contract.dimensions != 1) {
        reject("its size has several axes, so it needs sizes() or at_sizes()");
      }
      return {nearest_in_bounds(usual_min_size), nearest_in_bounds(usual_max_size)};
    }
    Size min = sizes.front();
    Size max = min;
    for (const Size size : sizes) {
      for (unsigned axis = 0; axis < 3; ++axis) {
        min[axis] = std::min(min[axis], size[axis]);
        max[axis] = std::max(max[axis], size[axis]);
      }
    }
    return {min, max};
  }

  [[nodiscard]] std::uint64_t nearest_in_bounds(std::uint64_t n) const {
    const gridtune_axis& axis = contract.axes[0];
    return std::min(std::max(n, axis.min_size), axis.max_size != 0 ? axis.max_size : max_extent);
  }

  static const char* call_declare(void* self, const gridtune_size* size,
                                  const gridtune_launch* launch, const gridtune_host* host) {
    DeclaredKernel& kernel = *static_cast<DeclaredKernel*>(self);
    return message_of(kernel.message_,
                      [&] { kernel.declare(*size, Launch::from_c(*launch), *host); });
  }

  static const char* call_check(void* self, const gridtune_size* size,
                                const gridtune_launch* launch, const gridtune_results* results) {
    DeclaredKernel& kernel = *static_cast<DeclaredKernel*>(self);
    return message_of(kernel.message_,
                      [&] { kernel.check(*size, Launch::from_c(*launch), Results{*results}); });
  }

  gridtune_plugin_kernel abi_{};
  std::string message_;
};

}  // namespace gridtune::detail
