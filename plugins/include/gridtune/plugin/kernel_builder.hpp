// What `plugin.kernel(...)` returns: the kernel's sizes, arguments, tolerance and check.
#pragma once

#include <initializer_list>
#include <stdexcept>
#include <string>
#include <tuple>
#include <type_traits>

#include <gridtune/instances.hpp>
#include <gridtune/plugin/declared_kernel.hpp>
#include <gridtune/plugin/steps.hpp>

namespace gridtune {

namespace detail {

template <class T>
inline constexpr bool is_tuple = false;
template <class... T>
inline constexpr bool is_tuple<std::tuple<T...>> = true;

/// An author's function takes the size, then the launch if it has a use for it, then `rest`.
template <class Function, class... Rest>
auto call_with_size(Function& function, Size size, [[maybe_unused]] const Launch& launch,
                    const Rest&... rest) {
  if constexpr (std::is_invocable_v<Function&, Size, const Launch&, const Rest&...>) {
    return function(size, launch, rest...);
  } else {
    static_assert(std::is_invocable_v<Function&, Size, const Rest&...>,
                  "gridtune: arguments() takes a function of (Size) or (Size, const Launch&); "
                  "check() takes one of the same and then const Results&");
    return function(size, rest...);
  }
}

}  // namespace detail

template <class... Parameters>
class KernelBuilder {
 public:
  KernelBuilder(detail::DeclaredKernel& kernel, const Instances<Parameters...>& instances)
      : kernel_(&kernel), instances_(instances) {}

  /// The range of sizes that is worth tuning.
  KernelBuilder& sizes(Size min, Size max) {
    require_usable(min);
    require_usable(max);
    if (min.x > max.x || min.y > max.y || min.z > max.z) {
      kernel_->reject("sizes(min, max) has a minimum above its maximum");
    }
    kernel_->range = {min, max};
    return *this;
  }

  /// Tunes these sizes, instead of a ladder across the range.
  KernelBuilder& at_sizes(std::initializer_list<Size> list) {
    for (const Size size : list) {
      require_usable(size);
      kernel_->sizes.push_back(size);
    }
    return *this;
  }

  /// How far floats may be from the reference's; see `gridtune_plugin_kernel`.
  KernelBuilder& tolerance(double relative, double absolute = 0) {
    if (!(relative >= 0) || !(absolute >= 0)) {
      kernel_->reject("a tolerance is a number from 0 up");
    }
    kernel_->relative_tolerance = relative;
    kernel_->absolute_tolerance = absolute;
    return *this;
  }

  /// `function(Size)` or `function(Size, const Launch&)` returns the kernel's arguments as a
  /// std::tuple. It is called often, and must declare the same buffers in the same order each time.
  template <class Function>
  KernelBuilder& arguments(Function function) {
    kernel_->declare = [function, instances = instances_](Size size, const Launch& launch,
                                                          const gridtune_host& host) mutable {
      const auto run = [&] { return detail::call_with_size(function, size, launch); };
      static_assert(detail::is_tuple<decltype(run())>,
                    "gridtune: return the kernel's arguments as a std::tuple");
      detail::Declaration declaration{host, run};
      detail::Step<GRIDTUNE_PHASE_MAIN, Parameters...>::declare(instances.for_block(launch.block),
                                                                launch, run());
      declaration.submit();
    };
    return *this;
  }

  /// `function(Size, const Results&)` judges the outputs, in place of their comparison with the
  /// reference. It returns whether they are right, or a string that is empty if they are.
  template <class Function>
  KernelBuilder& check(Function function) {
    kernel_->check = [function](Size size, const Launch& launch, const Results& results) mutable {
      const std::string fault = fault_in(detail::call_with_size(function, size, launch, results));
      if (!fault.empty()) {
        throw std::runtime_error(fault);
      }
    };
    return *this;
  }

 private:
  static std::string fault_in(bool right) {
    return right ? "" : "the plugin's check returned false";
  }
  static std::string fault_in(const char* fault) { return fault != nullptr ? fault : ""; }
  static std::string fault_in(std::string fault) { return fault; }

  void require_usable(Size size) const {
    for (unsigned axis = 0; axis < 3; ++axis) {
      if (size[axis] == 0 || size[axis] > max_extent) {
        kernel_->reject("a size to tune must be positive");
      }
      if (axis >= kernel_->contract.dimensions && size[axis] != 1) {
        kernel_->reject("a size to tune has more axes than the contract");
      }
    }
  }

  detail::DeclaredKernel* kernel_;
  Instances<Parameters...> instances_;
};

}  // namespace gridtune
