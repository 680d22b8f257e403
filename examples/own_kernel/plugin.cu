#include <gridtune/plugin.hpp>

#include "count_above.cuh"

GRIDTUNE_PLUGIN(plugin) {
  plugin.kernel(count_above, count_above_contract)
      .sizes(1 << 10, 1 << 24)
      .arguments([](gridtune::Size n) {
        return std::tuple{in<float>(n.x), 0.5f, inout<unsigned>(1).zeroed(), n.x};
      });
}
