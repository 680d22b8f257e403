#include "plugin_files.hpp"

#include <filesystem>

#include "archive.hpp"
#include "content_name.hpp"
#include "error.hpp"
#include "hash.hpp"

namespace gridtune {
namespace {

namespace fs = std::filesystem;

/// Far above a library with device code for every architecture. A backup takes it through memory.
constexpr std::size_t max_plugin_bytes = 1 << 30;

std::string copy_name(std::uint64_t hash, std::uint64_t length) {
  return fmt::format("{:016x}-{}.so", hash, length);
}

/// A worker may have an intact copy open, so that is left alone.
template <class Write>
std::string ensure_copy(const std::string& folder, std::string name, Write write) {
  const std::string path = folder + "/" + name;
  if (!fs::exists(path) || content_name(OpenFile{path}) != name) {
    fs::create_directories(folder);
    Replacement copy{path, Readers::owner};
    write(copy.file());
    copy.commit();
  }
  return name;
}

}  // namespace

std::string write_plugin_copy(const std::string& folder, const OpenFile& file) {
  if (plugin_kind(file) != PluginKind::capture && !file.read_at(max_plugin_bytes, 1).empty()) {
    throw Error("cannot read {}: it is larger than the limit of {} MiB", file.path(),
                max_plugin_bytes >> 20);
  }
  const std::string name = content_name(file);
  return ensure_copy(folder, name, [&](const OpenFile& copy) {
    file.copy_to(copy);
    if (content_name(copy) != name) {
      throw Error("cannot read {}: it changed while it was read", file.path());
    }
  });
}

std::string write_plugin_copy(const std::string& folder, const std::string& bytes) {
  return ensure_copy(folder, copy_name(hash_bytes(bytes), bytes.size()),
                     [&bytes](const OpenFile& copy) { copy.write(bytes); });
}

std::optional<std::string> read_plugin_copy(const std::string& folder, const std::string& name) {
  const std::string path = folder + "/" + name;
  if (!is_copy_name(name) || !fs::exists(path)) {
    return std::nullopt;
  }
  std::string bytes = OpenFile{path}.read(max_plugin_bytes);
  return copy_name(hash_bytes(bytes), bytes.size()) == name ? std::optional{std::move(bytes)}
                                                            : std::nullopt;
}

bool is_copy_name(const std::string& name) {
  constexpr std::size_t hash_digits = 16;
  return name.find_first_not_of("0123456789abcdef") == hash_digits && name[hash_digits] == '-' &&
         name.find('/') == std::string::npos;
}

}  // namespace gridtune
