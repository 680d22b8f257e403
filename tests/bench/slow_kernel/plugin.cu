#include <gridtune/plugin.hpp>

#include "quadratic_map.cuh"

GRIDTUNE_PLUGIN(plugin) {
  plugin.kernel(quadratic_map, quadratic_map_contract)
      .at_sizes({1 << 22})
      .arguments([](gridtune::Size n) {
        return std::tuple{in<float>(n.x).uniform(-2, 0), out<float>(n.x), n.x};
      });
}
