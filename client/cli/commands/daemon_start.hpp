#pragma once

#include "client/system/connection/connection.hpp"
#include "client/system/locations.hpp"

namespace gridtune::cli {

/// Starts the user's daemon if nobody listens. Any number of callers may do so at once: the
/// daemon's lock lets one run, and all of them connect to that one.
Connection connect_or_start(const Locations& locations);

}  // namespace gridtune::cli
