// Files that are read and replaced in one piece. Errors name the path.
#pragma once

#include <sys/stat.h>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "client/system/file_descriptor.hpp"

namespace gridtune {

/// A regular file that this process or another has opened. Copies share the descriptor.
class OpenFile {
 public:
  /// Opens a file to read. Refuses all but a regular file, so that a FIFO cannot block the daemon.
  explicit OpenFile(const std::string& path);
  /// `path` only names the file; it is never opened.
  OpenFile(std::string path, FileDescriptor descriptor);

  /// A file in memory that nobody can change, under the name of the one that it was made from.
  static OpenFile sealed(std::string path, std::string_view bytes);
  [[nodiscard]] bool is_sealed() const;
  /// An empty file in TMPDIR that has no name there. `path` is what it stands in for.
  static OpenFile temporary(std::string path);

  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] int descriptor() const { return descriptor_->get(); }
  [[nodiscard]] std::uint64_t size() const;

  [[nodiscard]] std::string read(std::size_t max_bytes) const;
  /// Returns fewer than `length` bytes only at the end of the file.
  [[nodiscard]] std::string read_at(std::uint64_t offset, std::size_t length) const;
  /// Past the process's limit on a file's size, these throw and raise no SIGXFSZ.
  void write(std::string_view bytes) const;
  void write_at(std::uint64_t offset, std::string_view bytes) const;
  /// These two hold only a piece in memory, and return the number of bytes.
  std::uint64_t read_chunks(const std::function<void(std::string_view)>& use) const;
  std::uint64_t copy_to(const OpenFile& target) const;

 private:
  std::string path_;
  std::shared_ptr<const FileDescriptor> descriptor_;
};

/// Throws "cannot `verb` `path`" unless `info` is of a regular file.
void require_regular(const struct stat& info, const char* verb, const std::string& path);

/// Writes to a descriptor of any kind. `path` names it in errors.
void write_all(int descriptor, std::string_view bytes, const std::string& path);

/// Who may read a new file.
enum class Readers : std::uint8_t {
  usual,  ///< those who may read the file that it replaces; with none, the umask decides
  owner,
};

/// A new file, which takes the place of the regular file that `path` leads to once it is complete,
/// or else is removed. Readers, even after a power cut, find all of it or the old one. Symbolic
/// links stay, and other hard links keep the old file.
class Replacement {
 public:
  explicit Replacement(const std::string& path, Readers readers = Readers::usual);
  ~Replacement();
  Replacement(const Replacement&) = delete;
  Replacement& operator=(const Replacement&) = delete;

  [[nodiscard]] const OpenFile& file() const { return file_; }
  /// Empty, unless the file system, like NFS, cannot make a file that has no name yet.
  [[nodiscard]] const std::string& temporary_name() const { return temporary_; }
  void commit();

 private:
  std::string target_;
  std::string temporary_;
  OpenFile file_;
};

void replace_file(const std::string& path, std::string_view bytes);

/// Renames a file, unless `to` is taken. Only one process succeeds.
bool move_to_free_name(const std::string& from, const std::string& to);

/// The stem for a `ScratchDirectory` that `remove_partial_files` finds under `name`.
std::string partial_stem(const std::string& name);

/// Removes the temporary files and folders for `path` that a process left when it died.
void remove_partial_files(const std::string& path);

/// The name that the daemon gives its copy of `file`: a hash of the content, and the length.
std::string content_name(const OpenFile& file);

}  // namespace gridtune
