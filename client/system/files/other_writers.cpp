#include "client/system/files/other_writers.hpp"

#include <fmt/core.h>
#include <pwd.h>
#include <sys/stat.h>
#include <sys/xattr.h>

#include <algorithm>
#include <array>

#include "client/system/planted_files.hpp"

namespace gridtune {
namespace {

/// With an ACL, the group's bits are a mask over what any number of users and groups are granted.
bool has_acl(const std::string& path) {
  return ::lgetxattr(path.c_str(), "system.posix_acl_access", nullptr, 0) > 0;
}

std::string unsafe_access_to(const PathStep& step, bool is_last, const AllowedWriters& allowed) {
  const std::string& path = step.path;
  const mode_t mode = step.info.st_mode;
  if (step.info.st_uid != 0 && std::ranges::count(allowed.users, step.info.st_uid) == 0) {
    return fmt::format("{} belongs to {}", path, user_name(step.info.st_uid));
  }
  // In a sticky folder, others may add entries but not replace the next one on the way.
  if (S_ISLNK(mode) || (!is_last && (mode & S_ISVTX) != 0)) {
    return "";
  }
  if ((mode & S_IWOTH) != 0) {
    return fmt::format("anyone may write to {} (`chmod o-w` ends that)", path);
  }
  if ((mode & S_IWGRP) != 0 && (step.info.st_gid != allowed.group || has_acl(step.path))) {
    return fmt::format("its group or ACL lets others write to {} (`chmod g-w` ends that)", path);
  }
  return "";
}

}  // namespace

std::string unsafe_write_access(const std::string& path, const AllowedWriters& allowed) {
  const std::vector<PathStep> steps = resolve_path(path);
  for (const PathStep& step : steps) {
    if (std::string how = unsafe_access_to(step, &step == &steps.back(), allowed); !how.empty()) {
      return how;
    }
  }
  return "";
}

std::string user_name(uid_t uid) {
  passwd entry{};
  passwd* found = nullptr;
  std::array<char, 4096> strings{};
  ::getpwuid_r(uid, &entry, strings.data(), strings.size(), &found);
  return found != nullptr ? found->pw_name : fmt::format("user {}", uid);
}

}  // namespace gridtune
