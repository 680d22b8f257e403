#include "client/cli/compile/compiler_flags.hpp"

#include <filesystem>

#include "client/cli/compile/compile_commands.hpp"
#include "client/formats/manifest/manifest.hpp"
#include "client/model/add_once.hpp"

namespace gridtune::cli {
namespace {

std::string in_folder(const std::filesystem::path& folder, const std::string& path) {
  std::filesystem::path whole = std::filesystem::weakly_canonical(folder / path);
  return whole.has_filename() ? whole : whole.parent_path();
}

/// Moves the paths that `sorted` has so far into `flags`.
void take_paths(Manifest& sorted, const std::filesystem::path& folder, CompilerFlags& flags) {
  for (const std::string& path : std::exchange(sorted.include_folders, {})) {
    add_once(flags.include_folders, in_folder(folder, path));
  }
  for (const std::string& path : std::exchange(sorted.first_headers, {})) {
    // The compiler seeks a header that is not here in the include folders.
    flags.first_headers.push_back(std::filesystem::exists(folder / path) ? in_folder(folder, path)
                                                                         : path);
  }
}

}  // namespace

CompilerFlags compiler_flags(const std::string& source_path, const TypedFlags& typed) {
  const std::filesystem::path here = std::filesystem::current_path();
  CompilerFlags flags;
  Manifest sorted;
  sorted.include_folders = typed.include_folders;
  take_paths(sorted, here, flags);
  if (const auto command = find_compile_command(source_path, typed.compile_commands)) {
    flags.compile_commands = command->database;
    sorted.add_options(command->options, command->database);
    take_paths(sorted, command->folder, flags);
  }
  for (const std::string& definition : typed.definitions) {
    sorted.add_options({"-D" + definition}, "-D");
  }
  sorted.add_options(typed.options, "--nvcc");
  take_paths(sorted, here, flags);
  for (const auto& definition : sorted.definitions) {
    std::erase_if(flags.definitions,
                  [&definition](const auto& earlier) { return earlier.first == definition.first; });
    flags.definitions.push_back(definition);
  }
  flags.options = sorted.options;
  return flags;
}

}  // namespace gridtune::cli
