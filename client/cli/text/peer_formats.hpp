// Results in other tuners' formats.
#pragma once

#include <string>
#include <vector>

#include "client/protocol/daemon_messages.hpp"

namespace gridtune::cli {

/// All that was measured at one size, as T4 results.
std::string t4_results(const Shown& shown);

/// The winners on these devices, as a wisdom file of Kernel Launcher whose key is the kernel's
/// name.
std::string wisdom_text(const std::string& kernel, const std::vector<Served>& devices);
/// The file name under which Kernel Launcher looks for a kernel's wisdom.
std::string wisdom_file_name(std::string kernel);

}  // namespace gridtune::cli
