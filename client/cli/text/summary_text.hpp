// The table of kernels that `gridtune list` prints.
#pragma once

#include <string>
#include <vector>

#include "client/protocol/summary_messages.hpp"

namespace gridtune::cli {

std::string summary_text(const std::vector<Summary>& pages);

}  // namespace gridtune::cli
