// The flags that a CUDA source needs: those that were typed, and those of its project's build.
#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace gridtune::cli {

/// As they stand on the command line.
struct TypedFlags {
  std::vector<std::string> include_folders;
  std::vector<std::string> definitions;
  std::vector<std::string> options;
  /// With none, the file is looked for. An empty name stands for no file.
  std::optional<std::string> compile_commands;
};

/// All paths are absolute.
struct CompilerFlags {
  std::vector<std::string> include_folders;
  std::vector<std::string> first_headers;  ///< of -include
  std::vector<std::pair<std::string, std::string>> definitions;
  std::vector<std::string> options;  ///< the others that bear on device code, one word each
  std::string compile_commands;      ///< the file that gave some of these, if one did
};

/// The flags of `source_path` in its compile_commands.json, and then the typed ones. Throws `Error`
/// for an option that a manifest could not have.
CompilerFlags compiler_flags(const std::string& source_path, const TypedFlags& typed);

}  // namespace gridtune::cli
