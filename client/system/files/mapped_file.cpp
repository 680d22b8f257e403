#include "client/system/files/mapped_file.hpp"

#include <fcntl.h>
#include <sys/mman.h>

#include <cerrno>
#include <cstring>
#include <tuple>

#include "client/model/error.hpp"
#include "client/system/file_descriptor.hpp"

namespace gridtune {

MappedFile::MappedFile(std::string path) : path_(std::move(path)) {
  // Without O_NONBLOCK, opening a FIFO would wait for a writer.
  const FileDescriptor file{::open(path_.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)};
  if (!file || ::fstat(file.get(), &status_) != 0) {
    throw Error("cannot be read: {}", std::strerror(errno));
  }
  if (!S_ISREG(status_.st_mode)) {
    throw Error("is not a regular file");
  }
  if (const auto size = static_cast<std::size_t>(status_.st_size); size > 0) {
    const void* const start = ::mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file.get(), 0);
    if (start == MAP_FAILED) {
      throw Error("cannot be read: {}", std::strerror(errno));
    }
    bytes_ = {static_cast<const char*>(start), size};
  }
}

MappedFile::~MappedFile() {
  if (!bytes_.empty()) {
    ::munmap(const_cast<char*>(bytes_.data()), bytes_.size());
  }
}

bool MappedFile::changed() const {
  const auto identity = [](const struct stat& file) {
    return std::tuple{file.st_dev, file.st_ino, file.st_size, file.st_mtim.tv_sec,
                      file.st_mtim.tv_nsec};
  };
  struct stat now{};
  return ::stat(path_.c_str(), &now) == 0 && identity(now) != identity(status_);
}

}  // namespace gridtune
