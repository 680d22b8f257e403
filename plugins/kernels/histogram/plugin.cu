#include <gridtune/plugin.hpp>

#include "histogram.cuh"

GRIDTUNE_PLUGIN(plugin) {
  plugin.kernel(histogram, histogram_contract)
      .sizes(1 << 10, 1 << 26)
      .arguments([](gridtune::Size n) {
        return std::tuple{in<unsigned char>(n.x).named("values").uniform(0, histogram_bins),
                          inout<unsigned>(histogram_bins).named("bins").zeroed(), n.x};
      });
}
