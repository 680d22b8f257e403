#pragma once

#include <string>
#include <vector>

#include "client/protocol/demand_messages.hpp"

namespace gridtune::cli {

/// The part of `list` that says what applications ask for; empty if none has.
std::string demand_text(const std::vector<Demand>& demand);

}  // namespace gridtune::cli
