#include <gridtune/plugin.hpp>

#include "saxpy.cuh"

GRIDTUNE_PLUGIN(plugin) {
  plugin.kernel(saxpy, saxpy_contract).sizes(1 << 10, 1 << 26).arguments([](gridtune::Size n) {
    return std::tuple{2.f, in<float>(n.x).named("x"), inout<float>(n.x).named("y"), n.x};
  });
}
