#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "client/system/files/whole_file.hpp"

struct z_stream_s;

namespace gridtune {

inline bool is_gzip(std::string_view bytes) { return bytes.starts_with("\x1f\x8b"); }

using ZlibStream = std::unique_ptr<z_stream_s, void (*)(z_stream_s*)>;

/// Compresses to gzip. Each call returns the next bytes of the file. Equal input gives equal
/// output: the header holds no time.
class Deflater {
 public:
  Deflater();

  std::string add(std::string_view bytes);
  std::string finish(std::string_view bytes);

 private:
  std::string run(std::string_view bytes, int flush);

  ZlibStream stream_;
};

/// The content of a file, plain or gzipped, a piece at a time.
class FileText {
 public:
  explicit FileText(OpenFile file);
  FileText(const FileText&) = delete;
  FileText& operator=(const FileText&) = delete;

  /// Returns the next piece, which is empty at the end of the file. Throws `Error` if gzipped data
  /// is damaged or cut short.
  std::string next();

 private:
  std::string read();

  OpenFile file_;
  std::uint64_t offset_ = 0;
  ZlibStream stream_{nullptr, nullptr};  // null for a plain file
  bool ended_ = false;
  std::string packed_;  // what `stream_` reads from
};

/// Throws `Error` if the data is cut short, is damaged, or inflates past `max_bytes`.
std::string gunzip(const OpenFile& file, std::size_t max_bytes);

}  // namespace gridtune
