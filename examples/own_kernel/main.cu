#include <thrust/device_vector.h>

#include <cstdio>

#include <gridtune/kernel.hpp>

#include "count_above.cuh"

static gridtune::Kernel tuned{count_above, count_above_contract};

int main() try {
  const size_t n = 3'000'000;
  thrust::device_vector<float> values(n, 1.f);
  thrust::device_vector<unsigned> count(1, 0);

  const auto used = tuned.launch(n, nullptr, values.data().get(), 0.5f, count.data().get(), n);

  const unsigned found = count[0];
  std::printf("counted %u with <<<%u, %u>>> (%s)\n", found, used.grid.x, used.block.x,
              to_string(used.origin));
  return found == n ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "count_above: %s\n", error.what());
  return 1;
}
