#include "client/cli/commands/paths.hpp"

#include <algorithm>

#include "client/model/error.hpp"

// The plugins' path from the program's folder. The install rules define it for other layouts.
#ifndef GRIDTUNE_INSTALLED_PLUGINS
#define GRIDTUNE_INSTALLED_PLUGINS "../lib/gridtune/plugins"
#endif

namespace gridtune::cli {

namespace fs = std::filesystem;

fs::path program_folder() { return fs::read_symlink("/proc/self/exe").parent_path(); }

fs::path bundled_folder() {
  const fs::path installed = (program_folder() / GRIDTUNE_INSTALLED_PLUGINS).lexically_normal();
  const fs::path built = program_folder().parent_path() / "plugins";
  std::error_code absent;
  return fs::is_directory(installed, absent) ? installed : built;
}

fs::path injected_library() {
  return (program_folder() / GRIDTUNE_INSTALLED_PLUGINS / "../libgridtune-inject.so")
      .lexically_normal();
}

fs::path header_folder() {
  const fs::path installed = program_folder().parent_path() / "include";
  std::error_code absent;
  return fs::is_directory(installed / "gridtune", absent) ? installed : GRIDTUNE_SOURCE_HEADERS;
}

std::string absolute_path(const std::string& typed) {
  if (typed.empty()) {
    throw UsageError("a path is empty");
  }
  const fs::path whole = fs::absolute(typed);
  std::error_code unresolved;
  const fs::path folder = fs::canonical(whole.parent_path(), unresolved);
  return unresolved ? whole : folder / whole.filename();
}

std::vector<std::string> plugins_in(const fs::path& folder) {
  std::vector<std::string> files;
  std::error_code unreadable;
  for (const fs::directory_entry& entry : fs::directory_iterator{folder, unreadable}) {
    if (entry.path().extension() == ".so" || entry.path().extension() == ".toml") {
      files.push_back(absolute_path(entry.path()));
    }
  }
  std::ranges::sort(files);
  return files;
}

}  // namespace gridtune::cli
