// Results for other programs: CSV as in RFC 4180, and other tuners' formats.
#pragma once

#include <string>
#include <vector>

#include "client/protocol/daemon_messages.hpp"

namespace gridtune::cli {

/// A row for each winner, and one with its name alone for a kernel that has none.
std::string winners_csv(const std::vector<KernelInfo>& kernels);

/// A row for each launch that was tried at the shown size.
std::string measurements_csv(const Shown& shown);

/// All that was measured at one size, as T4 results.
std::string t4_results(const Shown& shown);

/// The winners on these devices, as a wisdom file of Kernel Launcher whose key is the kernel's
/// name.
std::string wisdom_text(const std::string& kernel, const std::vector<Served>& devices);
/// The file name under which Kernel Launcher looks for a kernel's wisdom.
std::string wisdom_file_name(std::string kernel);

}  // namespace gridtune::cli
