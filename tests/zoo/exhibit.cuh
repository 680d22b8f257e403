// What the broken plugins share.
#pragma once

#include <gridtune/device.cuh>
#include <gridtune/plugin.hpp>

#include "tests/zoo/zoo.hpp"

using gridtune::contract;
using gridtune::global_index;
using gridtune::grid_stride;
using gridtune::Launch;
using gridtune::Size;
using zoo::bad_block;
using zoo::default_block;
using zoo::tuned_size;

__device__ inline void spend(long long cycles) {
  for (const long long start = clock64(); clock64() - start < cycles;) {
  }
}

/// Costs some 10 us unless the launch is a wrong one. So wrong launches lead the search, as they
/// do in life, and only verification keeps them from winning.
__device__ inline void bait(bool wrong) {
  if (!wrong && global_index() == 0) {
    spend(20'000);
  }
}

/// Copies `x` to `y`, and then calls `slip(i)` for the middle element if the launch is a wrong one.
template <class Slip>
__device__ void copy_and_slip(const float* x, float* y, size_t n, bool wrong, Slip slip) {
  bait(wrong);
  for (const size_t i : grid_stride(n)) {
    y[i] = x[i];
    if (wrong && i == n / 2) {
      slip(i);
    }
  }
}

inline auto floats(Size n) {
  return std::tuple{gridtune::in<float>(n.x).named("x"), gridtune::out<float>(n.x).named("y"), n.x};
}

/// A kernel of the form `(x, y, n)`, unless `arguments` says otherwise.
template <class Kernel, class Arguments>
auto exhibit(gridtune::Plugin& plugin, Kernel kernel, const gridtune::Contract& promised,
             Arguments arguments) {
  return plugin.kernel(kernel, promised).sizes(1 << 10, 1 << 20).arguments(arguments);
}

template <class Kernel>
auto exhibit(gridtune::Plugin& plugin, Kernel kernel, const gridtune::Contract& promised) {
  return exhibit(plugin, kernel, promised, [](Size n) { return floats(n); });
}
