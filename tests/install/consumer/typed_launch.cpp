// Built but never run: the typed launch has to compile and link without nvcc.
#include <gridtune/kernel.hpp>

namespace {

void stands_for_a_kernel(float* /*values*/, std::size_t /*count*/) {}

}  // namespace

int main() try {
  static const gridtune::Kernel tuned{stands_for_a_kernel, gridtune::contract("consumer")};
  tuned.launch(1000, nullptr, nullptr, 1000);
  return 0;
} catch (const std::exception&) {
  return 1;
}
