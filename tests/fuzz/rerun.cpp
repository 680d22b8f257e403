// Runs a fuzzer once on each file of a folder, without libFuzzer.
#include <filesystem>
#include <fstream>
#include <iostream>
#include <iterator>
#include <vector>

#include "tests/fuzz/fuzzer.hpp"

int main(int argc, char** argv) try {
  int inputs = 0;
  for (const auto& entry : std::filesystem::directory_iterator{argc == 2 ? argv[1] : ""}) {
    std::cerr << entry.path().filename() << '\n';
    std::ifstream file{entry.path(), std::ios::binary};
    const std::vector<std::uint8_t> bytes(std::istreambuf_iterator<char>{file}, {});
    LLVMFuzzerTestOneInput(bytes.data(), bytes.size());
    ++inputs;
  }
  return inputs > 0 ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
