#include "client/formats/table/demand_report.hpp"

#include <algorithm>
#include <bit>

#include "client/model/keys/bytes.hpp"
#include "client/model/keys/hash.hpp"

namespace gridtune {
namespace {

/// The last character is the version.
constexpr std::string_view demand_magic = "gtdmand1";
constexpr std::size_t demand_header_bytes = demand_magic.size() + sizeof(std::uint64_t);

template <class Stream, class Report>
void report_fields(Stream& io, Report& report) {
  auto& device = report.device;
  io(report.kernel, report.contract_hash);
  io(device.name, device.compute_major, device.compute_minor, device.sm_count);
  io(report.mismatch);
  io.count(report.counts);
  for (auto& count : report.counts) {
    io(count.size.x, count.size.y, count.size.z, count.launches, count.served_default);
  }
}

bool is_name(const std::string& text) {
  return !text.empty() && text.size() <= max_demand_name_bytes;
}

bool is_valid(const DemandReport& report) {
  return is_name(report.kernel) && is_name(report.device.name) && !report.device.replayed() &&
         report.mismatch.size() <= max_demand_name_bytes &&
         report.counts.size() <= max_demand_counts &&
         std::ranges::all_of(report.counts, [](const DemandCount& count) {
           return count.launches != 0 && has_work(count.size);
         });
}

}  // namespace

SizeRange demand_range(const Size& size) {
  SizeRange range;
  for (unsigned axis = 0; axis < 3; ++axis) {
    range.min[axis] = std::bit_floor(size[axis]);
    range.max[axis] = size[axis] == 0 ? 0 : (2 * range.min[axis]) - 1;
  }
  return range;
}

bool has_work(const Size& size) {
  return SizeRange{{1, 1, 1}, {max_extent, max_extent, max_extent}}.contains(size);
}

std::string encode_demand(const DemandReport& report) {
  ByteWriter body;
  report_fields(body, report);
  ByteWriter checksum;
  checksum(hash_bytes(body.bytes()));
  return std::string{demand_magic} + checksum.bytes() + body.bytes();
}

std::optional<DemandReport> decode_demand(std::string_view datagram) {
  if (datagram.size() > max_demand_report_bytes || !datagram.starts_with(demand_magic)) {
    return std::nullopt;
  }
  DemandReport report;
  try {
    ByteReader fields{datagram.substr(demand_magic.size())};
    std::uint64_t checksum = 0;
    fields(checksum);
    if (checksum != hash_bytes(datagram.substr(demand_header_bytes))) {
      return std::nullopt;
    }
    report_fields(fields, report);
  } catch (const DamagedTable&) {
    return std::nullopt;
  }
  return is_valid(report) ? std::optional{std::move(report)} : std::nullopt;
}

}  // namespace gridtune
