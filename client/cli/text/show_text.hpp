#pragma once

#include <string>

#include "client/cli/text/heat_map.hpp"
#include "client/protocol/daemon_messages.hpp"

namespace gridtune::cli {

/// A kernel's winners, then one size in depth.
std::string show_text(const Shown& shown, Style style);

}  // namespace gridtune::cli
