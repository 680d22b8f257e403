// How fast PTX is read and proved, in CPU time: gridtune-ptx-bench FILE.ptx...
#include <ctime>
#include <span>

#include "client/ptx/proof/proof.hpp"
#include "client/ptx/syntax/reader.hpp"
#include "client/system/files/mapped_file.hpp"

int main(int count, char** words) try {
  using namespace gridtune;
  double megabytes = 0;
  std::size_t kernels = 0;
  std::clock_t reading = 0;
  std::clock_t proving = 0;
  for (const char* path : std::span{words + 1, words + count}) {
    const MappedFile file{path};
    const std::clock_t start = std::clock();
    const ptx::Module module = ptx::read_module(file.bytes());
    const std::clock_t read = std::clock();
    for (const ptx::Function* kernel : module.kernels()) {
      static_cast<void>(ptx::prove(module, *kernel));
      ++kernels;
    }
    reading += read - start;
    proving += std::clock() - read;
    megabytes += static_cast<double>(file.bytes().size()) / 1e6;
  }
  const auto speed = [megabytes](std::clock_t time) {
    return megabytes * CLOCKS_PER_SEC / static_cast<double>(time);
  };
  fmt::print("{:.1f} MB, {} kernels: read at {:.0f} MB/s, read and proved at {:.0f} MB/s\n",
             megabytes, kernels, speed(reading), speed(reading + proving));
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "gridtune-ptx-bench: %s\n", error.what());
  return 1;
}
