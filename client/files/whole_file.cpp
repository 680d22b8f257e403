#include "whole_file.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <filesystem>

#include "error.hpp"

namespace gridtune {
namespace {

constexpr const char* temporary_mark = ".partial-";
constexpr std::size_t copy_chunk_bytes = 1 << 20;

constexpr int all_seals = F_SEAL_WRITE | F_SEAL_GROW | F_SEAL_SHRINK;

[[noreturn]] void cannot(const char* verb, const std::string& path) {
  const int cause = errno;
  throw Error("cannot {} {}: {}{}", verb, path, std::strerror(cause),
              cause == ENOSPC || cause == EDQUOT ? "; free some space and try again" : "");
}

void require_regular(const struct stat& info, const char* verb, const std::string& path) {
  if (!S_ISREG(info.st_mode)) {
    throw Error("cannot {} {}: it is {}", verb, path,
                S_ISDIR(info.st_mode) ? "a folder, not a file" : "not a regular file");
  }
}

struct stat status_of(const OpenFile& file) {
  struct stat info{};
  if (::fstat(file.descriptor(), &info) != 0) {
    cannot("use", file.path());
  }
  return info;
}

void require_within_size_limit(std::uint64_t end, const std::string& path) {
  if (rlimit limit{}; ::getrlimit(RLIMIT_FSIZE, &limit) == 0 && end > limit.rlim_cur) {
    errno = EFBIG;
    cannot("write", path);
  }
}

FileDescriptor open_to_read(const std::string& path) {
  FileDescriptor file{::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY)};
  if (!file) {
    cannot("read", path);
  }
  return file;
}

FileDescriptor create_beside(const std::string& path, std::string& name_template) {
  // Renaming over /dev/null or a socket would replace it.
  if (struct stat info{}; ::stat(path.c_str(), &info) == 0) {
    require_regular(info, "write", path);
  }
  FileDescriptor file{::mkostemp(name_template.data(), O_CLOEXEC)};
  if (!file) {
    cannot("write", path);
  }
  return file;
}

}  // namespace

OpenFile::OpenFile(const std::string& path) : OpenFile(path, open_to_read(path)) {}

OpenFile::OpenFile(std::string path, FileDescriptor descriptor)
    : path_(std::move(path)), descriptor_(std::make_shared<FileDescriptor>(std::move(descriptor))) {
  require_regular(status_of(*this), "use", path_);
}

OpenFile OpenFile::sealed(std::string path, std::string_view bytes) {
  OpenFile file{std::move(path),
                FileDescriptor{::memfd_create("gridtune", MFD_CLOEXEC | MFD_ALLOW_SEALING)}};
  file.write(bytes);
  if (::fcntl(file.descriptor(), F_ADD_SEALS, all_seals) != 0) {
    cannot("seal", file.path());
  }
  return file;
}

bool OpenFile::is_sealed() const {
  return ::fcntl(descriptor(), F_GET_SEALS) >= 0 &&
         (::fcntl(descriptor(), F_GET_SEALS) & all_seals) == all_seals;
}

std::string OpenFile::read(std::size_t max_bytes) const {
  const auto length = static_cast<std::size_t>(status_of(*this).st_size);
  if (length > max_bytes) {
    throw Error("cannot read {}: it is larger than the limit of {} MiB", path_, max_bytes >> 20);
  }
  std::string bytes = read_at(0, length);
  if (bytes.size() != length) {
    throw Error("cannot read {}: it changed while it was read", path_);
  }
  return bytes;
}

void OpenFile::write(std::string_view bytes) const {
  require_within_size_limit(std::max<off_t>(::lseek(descriptor(), 0, SEEK_CUR), 0) + bytes.size(),
                            path_);
  while (!bytes.empty()) {
    const ssize_t written = TEMP_FAILURE_RETRY(::write(descriptor(), bytes.data(), bytes.size()));
    if (written < 0) {
      cannot("write", path_);
    }
    bytes.remove_prefix(static_cast<std::size_t>(written));
  }
}

void OpenFile::write_at(std::uint64_t offset, std::string_view bytes) const {
  require_within_size_limit(offset + bytes.size(), path_);
  for (std::size_t done = 0; done < bytes.size();) {
    const ssize_t written = TEMP_FAILURE_RETRY(::pwrite(
        descriptor(), &bytes[done], bytes.size() - done, static_cast<off_t>(offset + done)));
    if (written < 0) {
      cannot("write", path_);
    }
    done += static_cast<std::size_t>(written);
  }
}

std::uint64_t OpenFile::copy_to(const OpenFile& target) const {
  std::uint64_t done = 0;
  for (std::string chunk; !(chunk = read_at(done, copy_chunk_bytes)).empty();) {
    target.write(chunk);
    done += chunk.size();
  }
  return done;
}

std::string OpenFile::read_at(std::uint64_t offset, std::size_t length) const {
  std::string bytes(length, '\0');
  for (std::size_t done = 0; done < bytes.size();) {
    const ssize_t got = TEMP_FAILURE_RETRY(
        ::pread(descriptor(), &bytes[done], length - done, static_cast<off_t>(offset + done)));
    if (got < 0) {
      cannot("read", path_);
    }
    if (got == 0) {
      bytes.resize(done);
    }
    done += static_cast<std::size_t>(got);
  }
  return bytes;
}

Replacement::Replacement(const std::string& path)
    : temporary_(partial_name_template(path)), file_(path, create_beside(path, temporary_)) {}

Replacement::~Replacement() {
  if (!temporary_.empty()) {
    ::unlink(temporary_.c_str());
  }
}

void Replacement::commit(mode_t mode) {
  if (::fchmod(file_.descriptor(), mode) != 0 || ::fsync(file_.descriptor()) != 0 ||
      std::rename(temporary_.c_str(), file_.path().c_str()) != 0) {
    cannot("write", file_.path());
  }
  temporary_.clear();
}

void replace_file(const std::string& path, std::string_view bytes) {
  Replacement replacement{path};
  replacement.file().write(bytes);
  replacement.commit();
}

bool claim_name(const std::string& path) {
  const FileDescriptor file{
      ::open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, Replacement::for_owner)};
  if (!file && errno != EEXIST) {
    cannot("write", path);
  }
  return static_cast<bool>(file);
}

std::string partial_name_template(const std::string& path) {
  return path + temporary_mark + "XXXXXX";
}

void remove_partial_files(const std::string& path) {
  const std::filesystem::path file{path};
  const std::string start = file.filename().string() + temporary_mark;
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator(file.parent_path(), ignored)) {
    if (entry.path().filename().string().starts_with(start)) {
      std::filesystem::remove_all(entry.path(), ignored);
    }
  }
}

}  // namespace gridtune
