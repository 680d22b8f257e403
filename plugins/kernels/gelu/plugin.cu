#include <gridtune/plugin.hpp>

#include "gelu.cuh"

GRIDTUNE_PLUGIN(plugin) {
  plugin.kernel(gelu, gelu_contract).sizes(1 << 10, 1 << 26).arguments([](gridtune::Size n) {
    return std::tuple{in<__half>(n.x).named("x").uniform(-4, 4), out<__half>(n.x).named("y"), n.x};
  });
}
