#include "paths.hpp"

#include <algorithm>

#include "error.hpp"

namespace gridtune::cli {

namespace fs = std::filesystem;

fs::path program_folder() { return fs::read_symlink("/proc/self/exe").parent_path(); }

fs::path bundled_folder() { return program_folder().parent_path() / "plugins"; }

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
    if (entry.path().extension() == ".so") {
      files.push_back(absolute_path(entry.path()));
    }
  }
  std::ranges::sort(files);
  return files;
}

}  // namespace gridtune::cli
