// The reply to `compare_backups`.
#pragma once

#include "client/protocol/daemon_messages.hpp"

namespace gridtune {

/// What would be lost if a newer backup took the place of an older one.
struct BackupLoss {
  std::uint64_t winners = 0;  ///< winners that the newer one's database has never had
  std::uint64_t copies = 0;   ///< copies of plugins that the newer one needs and lacks
  bool everything = false;    ///< the newer one has no winners, or no kernels, unlike the older
};

GRIDTUNE_DECLARE_JSON(BackupLoss);

}  // namespace gridtune
