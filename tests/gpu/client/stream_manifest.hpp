// Keeps the tests' support, which is C++20, out of nvcc.
#pragma once

#include <gridtune/served_kernel.hpp>

namespace gridtune::test {

/// Tunes mix/mix.toml in a home of its own, and opens it.
ServedKernel tuned_mix();

}  // namespace gridtune::test
