#pragma once

#include <sys/stat.h>

#include <string>
#include <string_view>

namespace gridtune {

/// A regular file, mapped read-only. Error messages complete a sentence that begins with its path.
class MappedFile {
 public:
  explicit MappedFile(std::string path);
  MappedFile(const MappedFile&) = delete;
  MappedFile& operator=(const MappedFile&) = delete;
  ~MappedFile();

  [[nodiscard]] std::string_view bytes() const { return bytes_; }
  /// Whether the path now holds something else. A file that was only deleted has not changed.
  [[nodiscard]] bool changed() const;

 private:
  std::string path_;
  struct stat status_{};
  std::string_view bytes_;
};

}  // namespace gridtune
