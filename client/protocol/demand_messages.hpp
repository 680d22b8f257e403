// What applications ask for, as the daemon's command `demand` lists it.
#pragma once

#include <cstdint>
#include <string>

#include "client/protocol/daemon_messages.hpp"

namespace gridtune {

/// What the example size would be served now.
enum class DemandState : std::uint8_t { tuned, untuned, not_registered, differs };

/// One kernel and contract, on one device model, in one range of sizes.
struct Demand {
  std::string kernel;
  std::string contract_hash;  ///< in hex
  DeviceModel device;
  SizeRange range;
  Size size;  ///< an example: one that was served the default, if any was
  std::uint64_t launches = 0;
  std::uint64_t default_launches = 0;  ///< those of `launches` that were served the default
  UnixTime last_seen = 0;
  DemandState state = DemandState::untuned;
  std::string mismatch;  ///< how it differs from the tuned kernel
};

GRIDTUNE_DECLARE_JSON(DemandState);
GRIDTUNE_DECLARE_JSON(Demand);

}  // namespace gridtune
