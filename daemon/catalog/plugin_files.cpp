#include "daemon/catalog/plugin_files.hpp"

#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "client/formats/archive/archive.hpp"
#include "client/model/error.hpp"

namespace gridtune {
namespace {

namespace fs = std::filesystem;

/// This limit is far above a library with device code for every architecture.
constexpr std::size_t max_plugin_bytes = 1 << 30;

}  // namespace

std::string write_plugin_copy(const std::string& folder, const OpenFile& file) {
  if (plugin_kind(file) != PluginKind::capture && !file.read_at(max_plugin_bytes, 1).empty()) {
    throw Error("cannot read {}: it is larger than the limit of {} MiB", file.path(),
                max_plugin_bytes >> 20);
  }
  std::string name = content_name(file);
  if (!open_plugin_copy(folder, name) &&
      !restore_plugin_copy(folder, name, [&file](const OpenFile& copy) { file.copy_to(copy); })) {
    throw Error("cannot read {}: it changed while it was read", file.path());
  }
  return name;
}

bool restore_plugin_copy(const std::string& folder, const std::string& name,
                         const std::function<void(const OpenFile&)>& write) {
  if (!is_copy_name(name)) {
    return false;
  }
  fs::create_directories(folder);
  Replacement copy{folder + "/" + name, Readers::owner};
  write(copy.file());
  if (content_name(copy.file()) != name) {
    return false;
  }
  // A worker may have an intact copy open, so that is left alone.
  if (!open_plugin_copy(folder, name)) {
    copy.commit();
  }
  return true;
}

std::optional<OpenFile> open_plugin_copy(const std::string& folder, const std::string& name) {
  const std::string path = folder + "/" + name;
  if (!is_copy_name(name) || !fs::exists(path)) {
    return std::nullopt;
  }
  OpenFile copy{path};
  return content_name(copy) == name ? std::optional{std::move(copy)} : std::nullopt;
}

bool is_readable_at_its_path(const OpenFile& file) {
  std::error_code unseen;
  return ::access(file.path().c_str(), R_OK) == 0 &&
         fs::equivalent(file.path(), fmt::format("/proc/self/fd/{}", file.descriptor()), unseen);
}

bool has_plugin_copies(const std::string& folder) {
  std::error_code missing;
  return std::ranges::any_of(
      fs::directory_iterator{folder, missing},
      [](const fs::directory_entry& file) { return is_copy_name(file.path().filename()); });
}

bool is_copy_name(const std::string& name) {
  constexpr std::size_t hash_digits = 16;
  return name.find_first_not_of("0123456789abcdef") == hash_digits && name[hash_digits] == '-' &&
         name.find('/') == std::string::npos;
}

}  // namespace gridtune
