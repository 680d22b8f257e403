// Each macro selects a mistake that must not compile. The host compiler alone reads this file.
#include <gridtune/plugin.hpp>

void scale(const float* x, float* y, int n);

GRIDTUNE_PLUGIN(plugin) {
  plugin.kernel(scale, gridtune::contract("scale")).arguments([](gridtune::Size n) {
#if defined(WRONG_COUNT)
    return std::tuple{in<float>(n.x), out<float>(n.x)};
#elif defined(WRONG_TYPE)
    return std::tuple{in<double>(n.x), out<float>(n.x), n.x};
#elif defined(FLOAT_FOR_INTEGER)
    return std::tuple{in<float>(n.x), out<float>(n.x), 0.5};
#elif defined(OUT_FOR_CONST)
    return std::tuple{out<float>(n.x), out<float>(n.x), n.x};
#elif defined(FILLED_OUT)
    return std::tuple{in<float>(n.x), out<float>(n.x).zeroed(), n.x};
#else
    return std::tuple{in<float>(n.x), out<float>(n.x), n.x};
#endif
  });
}
