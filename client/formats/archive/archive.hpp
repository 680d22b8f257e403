// Named parts in one file: a manifest with all that it names, a captured launch or a call.
// docs/internals/formats.md has the layout.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>

#include "client/model/model.hpp"
#include "client/system/files/whole_file.hpp"

namespace gridtune {

/// Tells the kind from a file's first bytes. A file that is no archive is taken for a library.
PluginKind plugin_kind(std::string_view start);
PluginKind plugin_kind(const OpenFile& file);

class ArchiveWriter {
 public:
  using Sink = std::function<void(std::string_view)>;

  ArchiveWriter(PluginKind kind, Sink sink);

  void add(std::string_view name, std::string_view bytes);
  /// Writes the end marker, without which readers take the archive for a truncated one.
  void finish() { add({}, {}); }

 private:
  Sink sink_;
};

/// Adds a part to the finished archive at `path`.
void append_part(const std::string& path, std::string_view name, std::string_view bytes);

/// Reads an archive in place, so the bytes must outlive it. Errors read as "FILE <message>".
class Archive {
 public:
  explicit Archive(std::string_view bytes);

  /// Reads every byte, and compares the checksums.
  void verify() const;
  [[nodiscard]] bool has(const std::string& name) const { return parts_.contains(name); }
  [[nodiscard]] std::string_view at(const std::string& name) const;

 private:
  struct Part {
    std::string_view bytes;
    std::uint32_t checksum = 0;
  };

  std::map<std::string, Part> parts_;
};

}  // namespace gridtune
