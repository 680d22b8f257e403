#include <gridtune/plugin.hpp>

#include "softmax_rows.cuh"

GRIDTUNE_PLUGIN(plugin) {
  plugin.kernel(softmax_rows, softmax_rows_contract)
      .sizes({32, 32}, {8192, 8192})
      .arguments([](gridtune::Size n) {
        return std::tuple{in<float>(n.x * n.y).named("logits").uniform(-4, 4),
                          out<float>(n.x * n.y).named("probabilities"), n.x, n.y};
      });
}
