#pragma once

#include "client/cli/commands/output.hpp"

namespace gridtune::cli {

/// Parses the command line and runs its command.
Output run_command_line(int argc, const char* const* argv);

}  // namespace gridtune::cli
