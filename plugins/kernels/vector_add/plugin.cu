#include <gridtune/plugin.hpp>

#include "vector_add.cuh"

GRIDTUNE_PLUGIN(plugin) {
  plugin.kernel(vector_add, vector_add_contract)
      .sizes(1 << 10, 1 << 26)
      .arguments([](gridtune::Size n) {
        return std::tuple{in<float>(n.x).named("a"), in<float>(n.x).named("b"),
                          out<float>(n.x).named("c"), n.x};
      });
}
