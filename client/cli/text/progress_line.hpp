#pragma once

#include <string>

#include "client/protocol/daemon_messages.hpp"

namespace gridtune::cli {

/// "[#####     ]  50% dot at 2^22". It is narrower than `columns`, so that it never wraps.
std::string progress_line(const Progress& progress, std::size_t columns);

}  // namespace gridtune::cli
