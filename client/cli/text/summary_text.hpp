// The tables that `gridtune list` prints.
#pragma once

#include <string>
#include <vector>

#include "client/protocol/daemon_messages.hpp"

namespace gridtune::cli {

std::string summary_text(const std::vector<Summary>& pages);

/// The part of `list` that says what applications ask for; empty if none has.
std::string demand_text(const std::vector<Demand>& demand);

}  // namespace gridtune::cli
