// What is worth tuning without being told to.
#pragma once

#include <string>
#include <vector>

#include "client/protocol/demand_messages.hpp"
#include "db/store.hpp"

namespace gridtune {

struct Want {
  TuneRequest request;
  /// The same for as long as it is the same task: one build, on one model, for one range of sizes.
  std::string key;
  std::string instead_of;  ///< if set, it counts only once the want with this key did not fit
  double value = 0;        ///< the GPU time that applications have spent on it, in nanoseconds
};

/// The sizes that applications were lately served the default for, the most valuable first; and
/// after those, the winners that are stale or disturbed.
std::vector<Want> find_wants(const Store& store, const std::vector<Demand>& demand, UnixTime now);

}  // namespace gridtune
