// What an application tells the daemon, in one datagram. docs/internals/protocol.md has the layout.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "client/model/keys/identity.hpp"

namespace gridtune {

inline constexpr std::size_t max_demand_name_bytes = 512;  // of each text in a report
inline constexpr std::size_t max_demand_counts = 256;
inline constexpr std::size_t max_demand_report_bytes = 16384;  // holds the fullest report

struct DemandCount {
  Size size;                   ///< one that was seen; it stands for `demand_range(size)`
  std::uint64_t launches = 0;  ///< since the last report
  bool served_default = false;

  bool operator==(const DemandCount&) const = default;
};

struct DemandReport {
  std::string kernel;
  std::uint64_t contract_hash = 0;
  DeviceModel device;
  std::string mismatch;  ///< how the kernel differs from the tuned one, if it does
  std::vector<DemandCount> counts;

  bool operator==(const DemandReport&) const = default;
};

/// The sizes whose axes have as many bits as those of `size`.
SizeRange demand_range(const Size& size);

/// Whether every axis is from 1 to `max_extent`. Other sizes launch nothing.
bool has_work(const Size& size);

std::string encode_demand(const DemandReport& report);

/// Nothing for a datagram that is damaged, of another version, or beyond what a client sends.
std::optional<DemandReport> decode_demand(std::string_view datagram);

}  // namespace gridtune
