// A nightly backup must not destroy the last good one after the daemon has lost its data.
#pragma once

#include <string>

#include "client/system/files/output_file.hpp"

namespace gridtune::cli {

/// Call it before the finished `backup` is committed. Throws if that is empty and would replace a
/// backup that is not. Moves one that holds anything else that would be lost, and returns its new
/// name; otherwise returns nothing.
std::string protect_older_backup(const OutputFile& backup);

}  // namespace gridtune::cli
