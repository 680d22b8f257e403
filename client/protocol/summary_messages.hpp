// What the daemon's command `summary` gives: the figures of `gridtune list`, without the winners.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "client/protocol/model_json.hpp"

namespace gridtune {

/// One kernel's served winners on one device model. A kernel that has none gets one row too.
struct SummaryRow {
  std::string kernel;
  std::string plugin;
  std::uint32_t contract = 0;  ///< an index into its page's
  std::string device;
  std::string recorded_on;
  std::uint64_t winners = 0, stale = 0, disturbed = 0;
  std::uint64_t suspended = 0;  ///< all of the kernel's, in its first row
  SizeRange range;              ///< the box round the winners' ranges
  std::optional<double> best_speed_up;
};

/// One page, as for a `ListRequest`.
struct Summary {
  std::vector<Contract> contracts;
  std::vector<SummaryRow> rows;
};

GRIDTUNE_DECLARE_JSON(SummaryRow);
GRIDTUNE_DECLARE_JSON(Summary);

}  // namespace gridtune
