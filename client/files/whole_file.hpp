// Files that are read and replaced in one piece. Errors name the path.
#pragma once

#include <sys/types.h>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "file_descriptor.hpp"

namespace gridtune {

/// A regular file that this process or another has opened. Copies share the descriptor.
class OpenFile {
 public:
  /// To read. Refuses all but a regular file, so that a FIFO cannot block the daemon.
  explicit OpenFile(const std::string& path);
  /// `path` only names the file; it is never opened.
  OpenFile(std::string path, FileDescriptor descriptor);

  /// A file in memory that nobody can change, under the name of the one that it was made from.
  static OpenFile sealed(std::string path, std::string_view bytes);
  [[nodiscard]] bool is_sealed() const;

  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] int descriptor() const { return descriptor_->get(); }

  [[nodiscard]] std::string read(std::size_t max_bytes) const;
  /// Short only at the end of the file.
  [[nodiscard]] std::string read_at(std::uint64_t offset, std::size_t length) const;
  /// Past the process's limit on a file's size, these throw and raise no SIGXFSZ.
  void write(std::string_view bytes) const;
  void write_at(std::uint64_t offset, std::string_view bytes) const;
  /// Returns the number of bytes.
  std::uint64_t copy_to(const OpenFile& target) const;

 private:
  std::string path_;
  std::shared_ptr<const FileDescriptor> descriptor_;
};

/// A new file, which takes the place of `path` once it is complete or else is removed. Readers,
/// even after a power cut, find all of it or the old one.
class Replacement {
 public:
  static constexpr mode_t for_anyone = 0644;
  static constexpr mode_t for_owner = 0600;

  explicit Replacement(const std::string& path);
  ~Replacement();
  Replacement(const Replacement&) = delete;
  Replacement& operator=(const Replacement&) = delete;

  [[nodiscard]] const OpenFile& file() const { return file_; }
  void commit(mode_t mode = for_anyone);

 private:
  std::string temporary_;
  OpenFile file_;
};

/// Anyone may read the new file.
void replace_file(const std::string& path, std::string_view bytes);

/// Creates an empty file for its owner alone, unless the name is taken. Only one process succeeds.
bool claim_name(const std::string& path);

/// For `mkstemp` or `mkdtemp`: the name of something that is on its way to `path`.
std::string partial_name_template(const std::string& path);

/// Removes all with such a name, as a process that died may have left them.
void remove_partial_files(const std::string& path);

}  // namespace gridtune
