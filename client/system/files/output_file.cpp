#include "client/system/files/output_file.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <filesystem>
#include <set>

#include "client/system/files/file_error.hpp"
#include "client/system/files/links.hpp"

namespace gridtune {
namespace {

namespace fs = std::filesystem;

std::set<int>& streams_with_output() {
  static std::set<int> streams;
  return streams;
}

bool is_open_as(const struct stat& file, int descriptor) {
  struct stat open{};
  return ::fstat(descriptor, &open) == 0 && open.st_dev == file.st_dev &&
         open.st_ino == file.st_ino;
}

/// Duplicates the standard stream that `target` is, if any, to share the offset that the shell set.
FileDescriptor share_standard_stream(const struct stat& target) {
  FileDescriptor shared;
  for (const int stream : {STDERR_FILENO, STDOUT_FILENO}) {
    if (is_open_as(target, stream)) {
      shared = FileDescriptor{::fcntl(stream, F_DUPFD_CLOEXEC, 0)};
      // Text corrupts nothing on a terminal or in /dev/null.
      if (!S_ISCHR(target.st_mode)) {
        streams_with_output().insert(stream);
      }
    }
  }
  return shared;
}

/// Opens a pipe or device. The result is not open if `path` leads to a file that is to be replaced,
/// or to nothing.
FileDescriptor open_stream(const std::string& path, Readers readers) {
  const fs::path end = follow_links(path);
  struct stat target{};
  if (::stat(end.c_str(), &target) != 0 || S_ISDIR(target.st_mode)) {
    return FileDescriptor{};
  }
  const bool is_regular = S_ISREG(target.st_mode);
  FileDescriptor stream = share_standard_stream(target);
  if (!stream) {
    // A link at the end is one such as /dev/fd/3, whose opener has truncated the file if it wished.
    if (is_regular && !fs::is_symlink(end)) {
      return stream;
    }
    stream = FileDescriptor{
        ::open(end.c_str(), O_WRONLY | O_CLOEXEC | O_NOCTTY | (is_regular ? O_APPEND : 0))};
  }
  if (!stream || (is_regular && readers == Readers::owner &&
                  ::fchmod(stream.get(), target.st_mode & S_IRWXU) != 0)) {
    cannot("write", path);
  }
  return stream;
}

}  // namespace

OutputFile::OutputFile(const std::string& path, Readers readers)
    : stream_(open_stream(path, readers)) {
  if (stream_) {
    spool_ = OpenFile::temporary(path);
    return;
  }
  replacement_.emplace(path, readers);
  if (const std::string& name = replacement_->temporary_name(); !name.empty()) {
    guard_.emplace(std::vector{name});
  }
}

const OpenFile& OutputFile::file() const { return spool_ ? *spool_ : replacement_.value().file(); }

void OutputFile::commit() {
  if (replacement_) {
    replacement_->commit();
    return;
  }
  file().read_chunks(
      [this](std::string_view piece) { write_all(stream_.get(), piece, file().path()); });
}

void write_output(const std::string& path, std::string_view bytes) {
  OutputFile output{path};
  output.file().write(bytes);
  output.commit();
}

bool carries_output_file(int standard_stream) {
  return streams_with_output().contains(standard_stream);
}

}  // namespace gridtune
