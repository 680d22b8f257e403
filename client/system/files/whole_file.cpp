#include "client/system/files/whole_file.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <filesystem>

#include "client/model/keys/hash.hpp"
#include "client/system/files/file_error.hpp"

namespace gridtune {
namespace {

constexpr std::size_t piece_bytes = 1 << 20;

constexpr int all_seals = F_SEAL_WRITE | F_SEAL_GROW | F_SEAL_SHRINK;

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

OpenFile OpenFile::temporary(std::string path) {
  std::string name = std::filesystem::temp_directory_path() / "gridtune-XXXXXX";
  FileDescriptor file{::mkostemp(name.data(), O_CLOEXEC)};
  if (!file) {
    cannot("write", name);
  }
  ::unlink(name.c_str());
  return {std::move(path), std::move(file)};
}

bool OpenFile::is_sealed() const {
  return ::fcntl(descriptor(), F_GET_SEALS) >= 0 &&
         (::fcntl(descriptor(), F_GET_SEALS) & all_seals) == all_seals;
}

std::uint64_t OpenFile::size() const {
  return static_cast<std::uint64_t>(status_of(*this).st_size);
}

std::string OpenFile::read(std::size_t max_bytes) const {
  const std::size_t length = size();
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
  write_all(descriptor(), bytes, path_);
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

std::uint64_t OpenFile::read_chunks(const std::function<void(std::string_view)>& use) const {
  std::uint64_t done = 0;
  for (std::string piece; !(piece = read_at(done, piece_bytes)).empty(); done += piece.size()) {
    use(piece);
  }
  return done;
}

std::uint64_t OpenFile::copy_to(const OpenFile& target) const {
  return read_chunks([&target](std::string_view piece) { target.write(piece); });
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

void require_regular(const struct stat& info, const char* verb, const std::string& path) {
  if (!S_ISREG(info.st_mode)) {
    throw Error("cannot {} {}: it is {}", verb, path,
                S_ISDIR(info.st_mode) ? "a folder, not a file" : "not a regular file");
  }
}

void write_all(int descriptor, std::string_view bytes, const std::string& path) {
  while (!bytes.empty()) {
    const ssize_t written = TEMP_FAILURE_RETRY(::write(descriptor, bytes.data(), bytes.size()));
    if (written >= 0) {
      bytes.remove_prefix(static_cast<std::size_t>(written));
    } else if (errno == EAGAIN) {  // An inherited pipe may be non-blocking.
      pollfd writable{descriptor, POLLOUT, 0};
      ::poll(&writable, 1, -1);
    } else {
      cannot("write", path);
    }
  }
}

std::string content_name(const OpenFile& file) {
  std::uint64_t hash = empty_hash;
  const std::uint64_t length =
      file.read_chunks([&hash](std::string_view piece) { hash = hash_bytes(piece, hash); });
  return fmt::format("{:016x}-{}.so", hash, length);
}

}  // namespace gridtune
