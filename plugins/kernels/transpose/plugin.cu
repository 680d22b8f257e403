#include <gridtune/plugin.hpp>

#include "transpose.cuh"

GRIDTUNE_PLUGIN(plugin) {
  plugin.kernel(transpose, transpose_contract)
      .sizes({32, 32}, {8192, 8192})
      .arguments([](gridtune::Size n) {
        return std::tuple{in<float>(n.x * n.y).named("matrix"),
                          out<float>(n.x * n.y).named("transposed"), n.x, n.y};
      });
}
