#include "client/system/files/file_access.hpp"

#include <linux/limits.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <cerrno>
#include <optional>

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

}  // namespace

// A call that fails, as on a file system without modes, leaves the file to its owner alone.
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

}  // namespace gridtune
