#include <gridtune/plugin.hpp>

#include "dot.cuh"

// An exact grid adds up to two million partial sums into one float, and each addition rounds.
constexpr double atomic_sum_tolerance = 2e-4;

GRIDTUNE_PLUGIN(plugin) {
  plugin.kernel(dot, dot_contract)
      .sizes(1 << 10, 1 << 26)
      .tolerance(atomic_sum_tolerance)
      .arguments([](gridtune::Size n) {
        return std::tuple{in<float>(n.x).named("x"), in<float>(n.x).named("y"),
                          inout<float>(1).named("sum").zeroed(), n.x};
      });
}
