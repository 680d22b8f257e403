#include <fcntl.h>
#include <linux/limits.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <optional>
#include <random>

#include "client/system/files/file_error.hpp"
#include "client/system/files/links.hpp"
#include "client/system/files/whole_file.hpp"
#include "client/system/process/process.hpp"

namespace gridtune {
namespace {

constexpr const char* posix_acl = "system.posix_acl_access";
constexpr const char* nfs4_acl = "system.nfs4_acl";
constexpr auto unchanged = static_cast<uid_t>(-1);

struct Acl {
  const char* attribute = nullptr;
  std::string bytes;  ///< empty if it cannot be read
};

std::optional<Acl> acl_of(const std::string& path) {
  for (const char* attribute : {posix_acl, nfs4_acl}) {
    std::string bytes(XATTR_SIZE_MAX, '\0');
    const ssize_t length = ::getxattr(path.c_str(), attribute, bytes.data(), bytes.size());
    if (length > 0) {
      bytes.resize(static_cast<std::size_t>(length));
      return Acl{attribute, bytes};
    }
    if (length < 0 && errno != ENODATA && errno != ENOTSUP) {
      return Acl{attribute, ""};
    }
  }
  return std::nullopt;
}

/// A new file has the default ACL of its folder, which a wider mode would put into force.
bool remove_acl(int descriptor) {
  return ::fremovexattr(descriptor, posix_acl) == 0 || errno == ENODATA || errno == ENOTSUP;
}

/// Under another group, users move between the classes "group" and "others", in both directions.
mode_t under_another_group(mode_t mode) {
  const mode_t common = (mode >> 3) & mode & S_IRWXO;
  return (mode & S_IRWXU) | common << 3 | common;
}

/// Gives the new file `descriptor`, whose mode is 0600 or less, the access of the file at `path`,
/// whose status is `old`. What cannot be carried over is narrowed, so that nobody gains access.
/// A call that fails, as on a file system without modes, leaves the file to its owner alone.
void inherit_access(int descriptor, const std::string& path, const struct stat& old) {
  const bool same_group = ::fchown(descriptor, unchanged, old.st_gid) == 0;
  const mode_t mode = old.st_mode & ACCESSPERMS;
  if (const std::optional<Acl> acl = acl_of(path)) {
    if (same_group && !acl->bytes.empty()) {
      ::fsetxattr(descriptor, acl->attribute, acl->bytes.data(), acl->bytes.size(), 0);
    }
  } else if (remove_acl(descriptor)) {
    ::fchmod(descriptor, same_group ? mode : under_another_group(mode));
  }
  [[maybe_unused]] const int only_root_can = ::fchown(descriptor, old.st_uid, unchanged);
}

namespace fs = std::filesystem;

constexpr const char* temporary_mark = ".partial";
/// Leaves room for the mark in a name of 255 bytes.
constexpr std::size_t longest_stem = 200;
constexpr mode_t owner_only = S_IRUSR | S_IWUSR;

std::string random_name_beside(const fs::path& target) {
  std::random_device random;
  return target.parent_path() / fmt::format("{}{}-{:08x}{:08x}",
                                            target.filename().string().substr(0, longest_stem),
                                            temporary_mark, random(), random());
}

/// The only name by which a process without privileges can link a file that has none.
std::string name_in_proc(int descriptor) { return fmt::format("/proc/self/fd/{}", descriptor); }

/// Sets `name` only if the file system cannot make a file without one.
FileDescriptor create_beside(const fs::path& target, mode_t mode, std::string& name) {
  FileDescriptor file{::open(target.parent_path().c_str(), O_TMPFILE | O_RDWR | O_CLOEXEC, mode)};
  if (file && ::access(name_in_proc(file.get()).c_str(), F_OK) == 0) {
    return file;
  }
  name = random_name_beside(target);
  return FileDescriptor{::open(name.c_str(), O_CREAT | O_EXCL | O_RDWR | O_CLOEXEC, mode)};
}

FileDescriptor create_successor(const std::string& path, const std::string& target, Readers readers,
                                std::string& name) {
  struct stat old{};
  const bool replaces = ::stat(target.c_str(), &old) == 0;
  if (replaces) {
    require_regular(old, "write", path);  // Renaming over a device or a socket would replace it.
  } else if (errno != ENOENT) {
    cannot("write", path);
  }
  const bool is_private = readers == Readers::owner;
  FileDescriptor file =
      create_beside(target, replaces || is_private ? owner_only : DEFFILEMODE, name);
  if (!file) {
    cannot("write", path);
  }
  if (replaces && !is_private) {
    inherit_access(file.get(), target, old);
  }
  return file;
}

/// Linux can link a file only to a name that is free.
void give_name(const OpenFile& file, const std::string& target) {
  const auto link_as = [&file](const std::string& name) {
    return ::linkat(AT_FDCWD, name_in_proc(file.descriptor()).c_str(), AT_FDCWD, name.c_str(),
                    AT_SYMLINK_FOLLOW) == 0;
  };
  if (link_as(target)) {
    return;
  }
  const std::string name = random_name_beside(target);
  const BlockedSignals blocked;  // An interrupt would leave the temporary name behind.
  if (!link_as(name) || std::rename(name.c_str(), target.c_str()) != 0) {
    const int cause = errno;
    ::unlink(name.c_str());
    cannot("write", file.path(), cause);
  }
}

/// Makes the new name survive a power cut, where the folder can be read and synced.
void sync_folder_of(const fs::path& target) {
  if (const FileDescriptor folder{::open(target.parent_path().c_str(), O_RDONLY | O_CLOEXEC)}) {
    ::fsync(folder.get());
  }
}

}  // namespace

Replacement::Replacement(const std::string& path, Readers readers)
    : target_(follow_links(path)),
      file_(path, create_successor(path, target_, readers, temporary_)) {}

Replacement::~Replacement() {
  if (!temporary_.empty()) {
    ::unlink(temporary_.c_str());
  }
}

void Replacement::commit() {
  if (::fsync(file_.descriptor()) != 0) {
    cannot("write", file_.path());
  }
  if (temporary_.empty()) {
    give_name(file_, target_);
  } else if (std::rename(temporary_.c_str(), target_.c_str()) != 0) {
    cannot("write", file_.path());
  }
  temporary_.clear();
  sync_folder_of(target_);
}

void replace_file(const std::string& path, std::string_view bytes) {
  Replacement replacement{path};
  replacement.file().write(bytes);
  replacement.commit();
}

bool move_to_free_name(const std::string& from, const std::string& to) {
  // NFS has hard links, but does not take the flag.
  if (::renameat2(AT_FDCWD, from.c_str(), AT_FDCWD, to.c_str(), RENAME_NOREPLACE) == 0 ||
      (errno == EINVAL && ::link(from.c_str(), to.c_str()) == 0 && ::unlink(from.c_str()) == 0)) {
    return true;
  }
  if (errno != EEXIST) {
    cannot("write", to);
  }
  return false;
}

std::string partial_stem(const std::string& name) { return name + temporary_mark; }

void remove_partial_files(const std::string& path) {
  const fs::path file{path};
  const std::string start = partial_stem(file.filename()) + "-";
  std::error_code ignored;
  for (const auto& entry : fs::directory_iterator(file.parent_path(), ignored)) {
    if (entry.path().filename().string().starts_with(start)) {
      fs::remove_all(entry.path(), ignored);
    }
  }
}

}  // namespace gridtune
