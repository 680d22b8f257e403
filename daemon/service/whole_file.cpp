#include "whole_file.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <filesystem>

#include "error.hpp"
#include "file_descriptor.hpp"

namespace gridtune {
namespace {

constexpr const char* temporary_mark = ".partial-";

bool write_all(int file, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = TEMP_FAILURE_RETRY(::write(file, bytes.data(), bytes.size()));
    if (written < 0) {
      return false;
    }
    bytes.remove_prefix(static_cast<std::size_t>(written));
  }
  return true;
}

}  // namespace

std::string read_file(const std::string& path, std::size_t max_bytes) {
  const FileDescriptor file{::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY)};
  struct stat info{};
  if (!file || ::fstat(file.get(), &info) != 0) {
    throw Error("cannot read {}: {}", path, std::strerror(errno));
  }
  if (!S_ISREG(info.st_mode)) {
    throw Error("cannot read {}: it is {}", path,
                S_ISDIR(info.st_mode) ? "a folder, not a file" : "not a regular file");
  }
  if (static_cast<std::size_t>(info.st_size) > max_bytes) {
    throw Error("cannot read {}: it is larger than the limit of {} MiB", path, max_bytes >> 20);
  }
  std::string bytes(static_cast<std::size_t>(info.st_size), '\0');
  for (std::size_t done = 0; done < bytes.size();) {
    const ssize_t got = TEMP_FAILURE_RETRY(::read(file.get(), &bytes[done], bytes.size() - done));
    if (got <= 0) {
      throw Error("cannot read {}: {}", path,
                  got == 0 ? "it changed while it was read" : std::strerror(errno));
    }
    done += static_cast<std::size_t>(got);
  }
  return bytes;
}

void replace_file(const std::string& path, std::string_view bytes) {
  // Renaming over /dev/null or a socket would replace it.
  if (struct stat info{}; ::stat(path.c_str(), &info) == 0 && !S_ISREG(info.st_mode)) {
    throw Error("cannot write {}: it is {}", path,
                S_ISDIR(info.st_mode) ? "a folder, not a file" : "not a regular file");
  }
  std::string temporary = path + temporary_mark + "XXXXXX";
  const FileDescriptor file{::mkostemp(temporary.data(), O_CLOEXEC)};
  if (!file || !write_all(file.get(), bytes) || ::fchmod(file.get(), 0644) != 0 ||
      ::fsync(file.get()) != 0 || std::rename(temporary.c_str(), path.c_str()) != 0) {
    const int cause = errno;
    if (file) {
      ::unlink(temporary.c_str());
    }
    throw Error("cannot write {}: {}{}", path, std::strerror(cause),
                cause == ENOSPC || cause == EDQUOT ? "; free some space and try again" : "");
  }
}

void remove_partial_files(const std::string& path) {
  const std::filesystem::path file{path};
  const std::string start = file.filename().string() + temporary_mark;
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator(file.parent_path(), ignored)) {
    if (entry.path().filename().string().starts_with(start)) {
      std::filesystem::remove(entry.path(), ignored);
    }
  }
}

}  // namespace gridtune
