#pragma once

#include <string>

#include "daemon_messages.hpp"
#include "heat_map.hpp"

namespace gridtune::cli {

/// A kernel's winners, then one size in depth.
std::string show_text(const Shown& shown, Style style);

}  // namespace gridtune::cli
