#pragma once

#include <functional>

#include "daemon/exchange/peer_file.hpp"

namespace gridtune {

/// Searches as if each time had to be measured. `progressed` may throw to end that. Throws `Error`
/// if all that it tried have failed.
Result search_peer_results(const PeerResults& peer, const SweepOptions& options,
                           const std::function<void(double fraction)>& progressed);

}  // namespace gridtune
