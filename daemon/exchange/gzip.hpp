#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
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

class Inflater {
 public:
  Inflater();

  /// Takes what it needs from the start of `packed`, and returns up to 64 KiB. Throws `Error` if
  /// the data is damaged, or if `packed` is empty before its end.
  std::string take(std::string_view& packed);
  [[nodiscard]] bool ended() const { return ended_; }

 private:
  ZlibStream stream_;
  bool ended_ = false;
};

/// The content of a file, plain or gzipped, a piece at a time.
class FileText {
 public:
  explicit FileText(OpenFile file);
  FileText(const FileText&) = delete;
  FileText& operator=(const FileText&) = delete;

  /// Returns the next piece, which is empty at the end of the file.
  std::string next();

 private:
  std::string read();

  OpenFile file_;
  std::uint64_t offset_ = 0;
  std::optional<Inflater> inflater_;
  std::string packed_;
  std::string_view unread_;  // the rest of `packed_`
};

inline std::string gzip(std::string_view bytes) { return Deflater{}.finish(bytes); }

/// Throws `Error` if the data is cut short, is damaged, or inflates past `max_bytes`.
std::string gunzip(std::string_view bytes, std::size_t max_bytes);

}  // namespace gridtune
