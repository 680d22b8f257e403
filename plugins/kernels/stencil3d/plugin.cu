#include <gridtune/plugin.hpp>

#include "stencil3d.cuh"

GRIDTUNE_PLUGIN(plugin) {
  plugin.kernel(stencil3d, stencil3d_contract)
      .sizes({16, 16, 16}, {256, 256, 256})
      .arguments([](gridtune::Size n) {
        constant(stencil3d_weights, {0.4f, 0.15f, 0.1f, 0.05f});
        const std::uint64_t cells = n.x * n.y * n.z;
        return std::tuple{in<float>(cells).named("field"), out<float>(cells).named("next"), n.x,
                          n.y, n.z};
      });
}
