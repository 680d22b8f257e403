#include "client/cli/commands/plugin_paths.hpp"

#include <algorithm>
#include <array>
#include <filesystem>

#include "client/cli/commands/paths.hpp"
#include "client/formats/manifest/package.hpp"
#include "client/model/error.hpp"

namespace gridtune::cli {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t max_part_bytes = 1 << 30;

bool is_file(const std::string& path) {
  std::error_code absent;
  return fs::is_regular_file(path, absent);
}

}  // namespace

OpenFile open_plugin(const std::string& path, OpenFile (*open)(const std::string&)) {
  OpenFile file = open(path);
  if (path.ends_with(".capture") && plugin_kind(file) != PluginKind::capture) {
    throw Error("cannot load {}: it is damaged, or is no capture", path);
  }
  // A fleet's copy of a manifest is a package already.
  if (!is_manifest_path(path) || plugin_kind(file) != PluginKind::library) {
    return file;
  }
  const auto read = [open](const std::string& part) { return open(part).read(max_part_bytes); };
  return OpenFile::sealed(path, pack(path, read, {header_folder()}));
}

std::string manifest_beside(const std::string& source) {
  return fs::path{source}.replace_extension(".toml");
}

std::optional<std::string> plugin_path(const std::string& typed) {
  constexpr std::array source_endings{".cu", ".cuh", ".ptx", ".cubin"};
  const bool is_source = std::ranges::count(source_endings, fs::path{typed}.extension()) != 0;
  if (!is_source && is_file(typed)) {
    return absolute_path(typed);
  }
  if (const std::string manifest = is_source ? manifest_beside(typed) : typed + ".toml";
      is_file(manifest)) {
    return absolute_path(manifest);
  }
  if (is_source) {
    throw Error("{0} has no manifest beside it; `gridtune init {0}` writes one", typed);
  }
  const std::string bundled = bundled_folder() / typed / (typed + ".toml");
  return is_file(bundled) ? std::optional{absolute_path(bundled)} : std::nullopt;
}

}  // namespace gridtune::cli
