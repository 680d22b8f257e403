#pragma once

#include "daemon_messages.hpp"
#include "html.hpp"

namespace gridtune::cli {

/// What one size's sweep saw: its heat map, the candidates that failed, and its counters.
Html sweep_details(const Shown& shown);

}  // namespace gridtune::cli
