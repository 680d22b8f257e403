// The table, from its bytes to the launches that its policies give.
#include "client/formats/table/table.hpp"

#include <algorithm>

#include <gridtune/plan.hpp>

#include "client/model/keys/bytes.hpp"
#include "client/model/keys/hash.hpp"
#include "tests/fuzz/fuzzer.hpp"

namespace gridtune::fuzz {
namespace {

constexpr Limits limits{132, 512, 48 << 10};

/// Every read ends in a checksum. Mending it lets the fuzzer reach the fields behind it.
ReadBytes resealing(std::string_view file) {
  return [file](std::uint64_t offset, std::size_t length) {
    std::string bytes{file.substr(std::min<std::uint64_t>(offset, file.size()), length)};
    if (bytes.size() < sizeof(std::uint64_t)) {
      return bytes;
    }
    bytes.resize(bytes.size() - sizeof(std::uint64_t));
    ByteWriter checksum;
    checksum(hash_bytes(bytes));
    return bytes + checksum.bytes();
  };
}

void launch_within_contract(const TableWinner& winner) {
  constexpr Contract exact = complete(contract("k"));
  constexpr Contract strided = complete(contract("k").grid_stride().max_blocks(4096));
  for (const Size& size : {winner.size, winner.range.min, winner.range.max}) {
    Launch launch;
    if (Plan{exact, winner.policy, limits}.launch(size, launch) == Refusal::none &&
        !launch.empty()) {
      require(launch.block.volume() <= limits.max_threads, "the function can launch the block");
      require(std::uint64_t{launch.grid.x} * launch.block.x >= size.x, "each item has a thread");
    }
    if (Plan{strided, winner.policy, limits}.launch(size, launch) == Refusal::none) {
      require(launch.blocks() <= 4096, "the grid keeps to max_blocks");
    }
  }
}

void run(std::string_view file) {
  std::optional<TableEntry> entry;
  try {
    entry = find_entry(resealing(file), "k");
  } catch (const DamagedTable&) {
    return;
  }
  if (!entry) {
    return;
  }
  const std::string written = encode_table({*entry});
  const auto again = find_entry(resealing(written), "k");
  require(again && encode_table({*again}) == written, "what was read can be written and read");
  for (const TableSection& section : entry->sections) {
    std::ranges::for_each(section.winners, launch_within_contract);
  }
}

}  // namespace
}  // namespace gridtune::fuzz

int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  gridtune::fuzz::run(gridtune::fuzz::text_of(data, size));
  return 0;
}
