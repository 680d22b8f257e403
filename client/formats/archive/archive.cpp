#include "client/formats/archive/archive.hpp"

#include <zlib.h>

#include <cstring>
#include <fstream>
#include <future>
#include <thread>

#include "client/model/error.hpp"
#include "client/model/keys/bytes.hpp"

namespace gridtune {
namespace {

/// By `PluginKind`. A library is no archive.
constexpr std::array<std::string_view, 4> archive_marks{"", "gridtune package", "gridtune capture",
                                                        "gridtune call   "};
constexpr std::size_t archive_mark_bytes = 16;
constexpr std::uint32_t format_version = 1;
constexpr std::size_t part_header_bytes = 16;

/// A capture may have gigabytes, so each core takes a share of them.
uLong crc_of(std::string_view bytes, unsigned cores) {
  constexpr std::size_t least_share = 8 << 20;
  if (cores < 2 || bytes.size() < 2 * least_share) {
    return ::crc32_z(0, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
  }
  const std::string_view second = bytes.substr(bytes.size() / 2);
  auto of_second = std::async(crc_of, second, cores / 2);
  const uLong of_first = crc_of(bytes.substr(0, bytes.size() / 2), cores / 2);
  return ::crc32_combine(of_first, of_second.get(), static_cast<z_off_t>(second.size()));
}

std::uint32_t checksum_of(std::string_view name, std::string_view bytes) {
  static const unsigned cores = std::thread::hardware_concurrency();
  return static_cast<std::uint32_t>(
      ::crc32_combine(crc_of(name, 1), crc_of(bytes, cores), static_cast<z_off_t>(bytes.size())));
}

std::string part_header(std::string_view name, std::string_view bytes) {
  ByteWriter header;
  header(static_cast<std::uint32_t>(name.size()), std::uint64_t{bytes.size()},
         checksum_of(name, bytes));
  return std::string{header.bytes()};
}

std::string_view take(std::string_view& rest, std::uint64_t length) {
  if (length > rest.size()) {
    throw Error("is damaged: it is cut short");
  }
  const std::string_view taken = rest.substr(0, length);
  rest.remove_prefix(length);
  return taken;
}

}  // namespace

PluginKind plugin_kind(std::string_view start) {
  const auto* mark = std::ranges::find(archive_marks, start.substr(0, archive_mark_bytes));
  return mark != archive_marks.end() ? static_cast<PluginKind>(mark - archive_marks.begin())
                                     : PluginKind::library;
}

PluginKind plugin_kind(const OpenFile& file) {
  return plugin_kind(file.read_at(0, archive_mark_bytes));
}

ArchiveWriter::ArchiveWriter(PluginKind kind, Sink sink) : sink_(std::move(sink)) {
  ByteWriter version;
  version(format_version);
  sink_(archive_marks.at(static_cast<std::size_t>(kind)));
  sink_(version.bytes());
}

void ArchiveWriter::add(std::string_view name, std::string_view bytes) {
  sink_(part_header(name, bytes));
  sink_(name);
  sink_(bytes);
}

void append_part(const std::string& path, std::string_view name, std::string_view bytes) {
  std::fstream file{path, std::ios::in | std::ios::out | std::ios::binary};
  file.seekp(-static_cast<std::streamoff>(part_header_bytes), std::ios::end);
  if (!(file << part_header(name, bytes) << name << bytes << part_header({}, {}) << std::flush)) {
    throw Error("cannot write {}: {}", path, std::strerror(errno));
  }
}

Archive::Archive(std::string_view bytes) {
  take(bytes, archive_mark_bytes);
  std::uint32_t version = 0;
  ByteReader{take(bytes, sizeof version)}(version);
  if (version != format_version) {
    throw Error("is damaged, or from a newer gridtune: it has format {}, and this one reads {}",
                version, format_version);
  }
  while (true) {
    std::uint32_t name_length = 0;
    std::uint64_t length = 0;
    Part part;
    ByteReader{take(bytes, part_header_bytes)}(name_length, length, part.checksum);
    const std::string name{take(bytes, name_length)};
    part.bytes = take(bytes, length);
    parts_[name] = part;
    if (name.empty()) {
      return;
    }
  }
}

void Archive::verify() const {
  for (const auto& [name, part] : parts_) {
    if (checksum_of(name, part.bytes) != part.checksum) {
      throw Error("is damaged: a checksum does not match");
    }
  }
}

std::string_view Archive::at(const std::string& name) const {
  const auto found = parts_.find(name);
  if (found == parts_.end()) {
    throw Error("is damaged: it lacks its part \"{}\"", name);
  }
  return found->second.bytes;
}

}  // namespace gridtune
