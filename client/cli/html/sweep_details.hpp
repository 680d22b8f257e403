#pragma once

#include "client/cli/html/html.hpp"
#include "client/protocol/daemon_messages.hpp"

namespace gridtune::cli {

/// What one size's sweep saw: its heat map, the candidates that failed, and its counters.
Html sweep_details(const Shown& shown);

}  // namespace gridtune::cli
