// Results for spreadsheets, as RFC 4180 has it.
#pragma once

#include <string>
#include <vector>

#include "client/protocol/daemon_messages.hpp"

namespace gridtune::cli {

/// A row for each winner, and one with its name alone for a kernel that has none.
std::string winners_csv(const std::vector<KernelInfo>& kernels);

/// A row for each launch that was tried at the shown size.
std::string measurements_csv(const Shown& shown);

}  // namespace gridtune::cli
