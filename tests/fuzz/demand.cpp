// The datagrams in which any local program may report demand.
#include "client/formats/table/demand_report.hpp"
#include "client/model/keys/bytes.hpp"
#include "client/model/keys/hash.hpp"
#include "tests/fuzz/fuzzer.hpp"

int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using gridtune::fuzz::require;
  // The input is the datagram's body, since no fuzzer would guess its checksum.
  const std::string body{gridtune::fuzz::text_of(data, size)};
  gridtune::ByteWriter checksum;
  checksum(gridtune::hash_bytes(body));
  const auto report = gridtune::decode_demand("gtdmand1" + checksum.bytes() + body);
  if (!report) {
    return 0;
  }
  require(report->kernel.size() <= gridtune::max_demand_name_bytes &&
              report->counts.size() <= gridtune::max_demand_counts,
          "a report keeps to the limits");
  for (const gridtune::DemandCount& count : report->counts) {
    require(gridtune::demand_range(count.size).contains(count.size), "a size lies in its range");
  }
  require(gridtune::decode_demand(gridtune::encode_demand(*report)) == report,
          "what was read can be written and read");
  return 0;
}
