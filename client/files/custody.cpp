#include "custody.hpp"

#include <pwd.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>
#include <deque>
#include <filesystem>

#include "error.hpp"

namespace gridtune {
namespace {

namespace fs = std::filesystem;

constexpr int max_links = 40;  // as in Linux

struct Step {
  fs::path path;
  struct stat info;
  mode_t folder_mode;  // of the folder that holds it
};

struct stat look_at(const fs::path& path) {
  struct stat info{};
  if (::lstat(path.c_str(), &info) != 0) {
    throw Error("cannot see who may change {}: {}", path.string(), std::strerror(errno));
  }
  return info;
}

/// All that the kernel passes as it resolves `path`. The canonical path would hide the links.
std::vector<Step> way_to(const fs::path& path) {
  std::deque<fs::path> names(path.begin(), path.end());
  fs::path folder = "/";
  std::vector<Step> steps{{folder, look_at(folder), 0}};
  for (int links = 0; !names.empty();) {
    const fs::path name = std::move(names.front());
    names.pop_front();
    if (name == "/" || name == "..") {
      folder = name == "/" ? name : folder.parent_path();
    } else if (!name.empty() && name != ".") {
      const fs::path entry = folder / name;
      steps.push_back({entry, look_at(entry), look_at(folder).st_mode});
      if (!S_ISLNK(steps.back().info.st_mode)) {
        folder = entry;
      } else if (++links > max_links) {
        throw Error("cannot see who may change {}: {}", path.string(), std::strerror(ELOOP));
      } else {
        const fs::path target = fs::read_symlink(entry);
        names.insert(names.begin(), target.begin(), target.end());
      }
    }
  }
  return steps;
}

/// With one, the group's bits are a mask over what any number of users and groups are granted.
bool has_acl(const fs::path& path) {
  return ::lgetxattr(path.c_str(), "system.posix_acl_access", nullptr, 0) > 0;
}

std::string exposure_of(const Step& step, bool is_last, const Keepers& keepers) {
  const std::string path = step.path;
  const mode_t mode = step.info.st_mode;
  if (step.info.st_uid != 0 && std::ranges::count(keepers.users, step.info.st_uid) == 0) {
    return fmt::format("{} belongs to {}", path, user_name(step.info.st_uid));
  }
  // In a sticky folder, others may add entries but not replace the next one on the way.
  if (S_ISLNK(mode) || (!is_last && (mode & S_ISVTX) != 0)) {
    return "";
  }
  if ((mode & S_IWOTH) != 0) {
    return fmt::format("anyone may write to {} (`chmod o-w` ends that)", path);
  }
  if ((mode & S_IWGRP) != 0 && (step.info.st_gid != keepers.group || has_acl(step.path))) {
    return fmt::format("its group or ACL lets others write to {} (`chmod g-w` ends that)", path);
  }
  return "";
}

}  // namespace

std::string exposure(const std::string& path, const Keepers& keepers) {
  const std::vector<Step> steps = way_to(path);
  for (const Step& step : steps) {
    if (std::string how = exposure_of(step, &step == &steps.back(), keepers); !how.empty()) {
      return how;
    }
  }
  return "";
}

bool may_be_planted(const std::string& path) {
  return std::ranges::any_of(way_to(path), [](const Step& step) {
    const bool ours = step.info.st_uid == 0 || step.info.st_uid == ::geteuid();
    return (step.folder_mode & S_IWOTH) != 0 && !(ours && (step.folder_mode & S_ISVTX) != 0);
  });
}

std::string user_name(uid_t uid) {
  passwd entry{};
  passwd* found = nullptr;
  std::array<char, 4096> strings{};
  ::getpwuid_r(uid, &entry, strings.data(), strings.size(), &found);
  return found != nullptr ? found->pw_name : fmt::format("user {}", uid);
}

}  // namespace gridtune
