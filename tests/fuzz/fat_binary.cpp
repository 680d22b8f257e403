// Fat binaries, from their bytes to the code in each entry.
#include "client/formats/fat_binary/fat_binary.hpp"

#include "client/model/error.hpp"
#include "tests/fuzz/fuzzer.hpp"

namespace gridtune::fuzz {
namespace {

void run(std::string_view bytes) {
  constexpr std::uint64_t limit = 1 << 20;
  const FatBinaries found = read_fat_binaries(bytes);
  require(bytes.ends_with(found.unread), "what is not read is the end of the input");
  std::size_t covered = found.unread.size();
  for (const FatBinaryEntry& entry : found.entries) {
    covered += entry.stored.size() + entry.options.size();
    try {
      require(unpack(entry, limit).size() <= limit, "unpacked code keeps to the limit");
    } catch (const Error&) {
      continue;
    }
  }
  require(covered <= bytes.size(), "no two entries share bytes");
}

}  // namespace
}  // namespace gridtune::fuzz

int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  gridtune::fuzz::run(gridtune::fuzz::text_of(data, size));
  return 0;
}
