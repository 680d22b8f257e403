#pragma once

#include "client/cli/commands/output.hpp"

namespace CLI {  // NOLINT(readability-identifier-naming): CLI11's own name
class App;
}  // namespace CLI

namespace gridtune::cli {

/// Parses the command line and runs its command.
Output run_command_line(int argc, const char* const* argv);

/// All commands with their options and help texts.
const CLI::App& command_tree();

}  // namespace gridtune::cli
