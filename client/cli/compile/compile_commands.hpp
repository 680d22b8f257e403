// Reads compile_commands.json, which CMake, Ninja, Meson and Bear write.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace gridtune::cli {

struct CompileCommand {
  std::string database;
  std::string folder;                ///< that its paths are relative to
  std::vector<std::string> options;  ///< without the compiler and the source
};

/// The command for `source_path` in `database`, which must have one, unless its name is empty.
/// With no `database`, the nearest that has one is taken: in the source's folder or one above it,
/// or in the build/ of such a folder. A header gets the command of the nearest CUDA source.
std::optional<CompileCommand> find_compile_command(const std::string& source_path,
                                                   const std::optional<std::string>& database);

}  // namespace gridtune::cli
