#include <fcntl.h>
#include <sqlite3.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <charconv>
#include <cstring>
#include <new>
#include <optional>
#include <string_view>
#include <utility>

#include "db/sqlite.hpp"

namespace gridtune::sqlite {
namespace {

/// Linux's own name for a descriptor. No ordinary database or journal can have it.
constexpr std::string_view prefix = "/proc/self/fd/";

thread_local int write_error = 0;
/// SQLite's own VFS, which opens all other names.
std::atomic<sqlite3_vfs*> ordinary = nullptr;

struct File {
  sqlite3_file base;
  int descriptor;
};

int descriptor_of(sqlite3_file* file) { return reinterpret_cast<File*>(file)->descriptor; }

/// Returns the descriptor in a database's name, or in its journal's, to which SQLite adds an
/// ending.
std::optional<int> named_descriptor(const char* name) {
  const std::string_view text = name != nullptr ? name : "";
  if (!text.starts_with(prefix) || text.find('/', prefix.size()) != std::string_view::npos) {
    return std::nullopt;
  }
  int descriptor = -1;
  std::from_chars(text.data() + prefix.size(), text.data() + text.size(), descriptor);
  return descriptor;
}

int written_if(bool succeeded) {
  if (!succeeded) {
    write_error = errno;
  }
  return succeeded ? SQLITE_OK : SQLITE_IOERR_WRITE;
}

int read_file(sqlite3_file* file, void* buffer, int length, sqlite3_int64 offset) {
  auto* bytes = static_cast<char*>(buffer);
  for (ssize_t done = 0; done < length;) {
    const auto left = static_cast<std::size_t>(length - done);
    const ssize_t got =
        TEMP_FAILURE_RETRY(::pread(descriptor_of(file), bytes + done, left, offset + done));
    if (got <= 0) {
      std::memset(bytes + done, 0, left);  // SQLite relies on this after a short read.
      return got == 0 ? SQLITE_IOERR_SHORT_READ : SQLITE_IOERR_READ;
    }
    done += got;
  }
  return SQLITE_OK;
}

int write_file(sqlite3_file* file, const void* buffer, int length, sqlite3_int64 offset) {
  for (ssize_t done = 0; done < length;) {
    const ssize_t written =
        TEMP_FAILURE_RETRY(::pwrite(descriptor_of(file), static_cast<const char*>(buffer) + done,
                                    static_cast<std::size_t>(length - done), offset + done));
    if (written < 0) {
      return written_if(false);
    }
    done += written;
  }
  return SQLITE_OK;
}

int file_size(sqlite3_file* file, sqlite3_int64* size) {
  struct stat info{};
  const bool known = ::fstat(descriptor_of(file), &info) == 0;
  *size = info.st_size;
  return known ? SQLITE_OK : SQLITE_IOERR_FSTAT;
}

// Whoever owns the descriptor syncs the file once it is complete.
constexpr sqlite3_io_methods file_methods{
    .iVersion = 1,
    .xClose =
        [](sqlite3_file* file) {
          ::close(descriptor_of(file));
          return SQLITE_OK;
        },
    .xRead = read_file,
    .xWrite = write_file,
    .xTruncate =
        [](sqlite3_file* file, sqlite3_int64 size) {
          return written_if(::ftruncate(descriptor_of(file), size) == 0);
        },
    .xSync = [](sqlite3_file*, int) { return SQLITE_OK; },
    .xFileSize = file_size,
    .xLock = [](sqlite3_file*, int) { return SQLITE_OK; },
    .xUnlock = [](sqlite3_file*, int) { return SQLITE_OK; },
    .xCheckReservedLock =
        [](sqlite3_file*, int* reserved) {
          *reserved = 0;
          return SQLITE_OK;
        },
    .xFileControl = [](sqlite3_file*, int, void*) { return SQLITE_NOTFOUND; },
    .xSectorSize = [](sqlite3_file*) { return 4096; },
    .xDeviceCharacteristics = [](sqlite3_file*) { return 0; }};

int open_file(sqlite3_vfs* /*vfs*/, const char* name, sqlite3_file* file, int flags, int* granted) {
  const std::optional<int> named = named_descriptor(name);
  if (!named) {
    return ordinary.load()->xOpen(ordinary, name, file, flags, granted);
  }
  const int descriptor = (flags & SQLITE_OPEN_MAIN_DB) != 0
                             ? ::fcntl(*named, F_DUPFD_CLOEXEC, 0)
                             : ::memfd_create("journal", MFD_CLOEXEC);
  new (file) File{{descriptor >= 0 ? &file_methods : nullptr}, descriptor};
  if (granted != nullptr) {
    *granted = flags;
  }
  return descriptor >= 0 ? SQLITE_OK : SQLITE_CANTOPEN;
}

int delete_file(sqlite3_vfs* /*vfs*/, const char* name, int sync_folder) {
  return named_descriptor(name) ? SQLITE_OK : ordinary.load()->xDelete(ordinary, name, sync_folder);
}

/// The ordinary VFS resolves links, which would turn a descriptor's name into its file's.
int full_name(sqlite3_vfs* /*vfs*/, const char* name, int room, char* full) {
  if (!named_descriptor(name)) {
    return ordinary.load()->xFullPathname(ordinary, name, room, full);
  }
  sqlite3_snprintf(room, full, "%s", name);
  return SQLITE_OK;
}

/// Installs this VFS as the default, since `VACUUM INTO` and `ATTACH` use that of their connection.
void install() {
  [[maybe_unused]] static const int installed = [] {
    ordinary = sqlite3_vfs_find(nullptr);
    static sqlite3_vfs layer = *ordinary.load();  // Its files are far larger than a `File`.
    layer.zName = "gridtune";
    layer.xOpen = open_file;
    layer.xDelete = delete_file;
    layer.xFullPathname = full_name;
    return sqlite3_vfs_register(&layer, 1);
  }();
}

}  // namespace

std::string descriptor_name(int descriptor) {
  install();
  return std::string{prefix} + std::to_string(descriptor);
}

int take_write_error() { return std::exchange(write_error, 0); }

void keep_wal_index_in_memory() {
  install();
  ordinary = sqlite3_vfs_find("unix-excl");
}

}  // namespace gridtune::sqlite
