#include <cstdio>

#include <gridtune/gridtune.hpp>

int main() try {
  const gridtune::Answer answer = gridtune::Handle{gridtune::contract("consumer")}.query(1000);
  std::printf("<<<%u, %u>>>\n", answer.grid.x, answer.block.x);
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
