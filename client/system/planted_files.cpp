#include "client/system/planted_files.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <deque>
#include <filesystem>
#include <system_error>

namespace gridtune {
namespace {

namespace fs = std::filesystem;

constexpr int max_links = 40;  // as in Linux

[[noreturn]] void cannot_see(const std::string& path, int error) {
  throw std::system_error(error, std::generic_category(), "cannot see who may change " + path);
}

struct stat lstat_or_throw(const fs::path& path) {
  struct stat info{};
  if (::lstat(path.c_str(), &info) != 0) {
    cannot_see(path, errno);
  }
  return info;
}

bool is_ours(const struct stat& info) { return info.st_uid == 0 || info.st_uid == ::geteuid(); }

/// A mount point was put there by whoever set up the container or machine, no matter who owns it.
bool is_mount_point(const std::string& path) {
  struct statx info{};
  return ::statx(AT_FDCWD, path.c_str(), AT_SYMLINK_NOFOLLOW, 0, &info) == 0 &&
         (info.stx_attributes & STATX_ATTR_MOUNT_ROOT) != 0;
}

}  // namespace

std::vector<PathStep> resolve_path(const std::string& path) {
  const fs::path whole = path;
  std::deque<fs::path> names(whole.begin(), whole.end());
  fs::path folder = "/";
  std::vector<PathStep> steps{{folder, lstat_or_throw(folder), 0}};
  for (int links = 0; !names.empty();) {
    const fs::path name = std::move(names.front());
    names.pop_front();
    if (name == "/" || name == "..") {
      folder = name == "/" ? name : folder.parent_path();
    } else if (!name.empty() && name != ".") {
      const fs::path entry = folder / name;
      steps.push_back({entry, lstat_or_throw(entry), lstat_or_throw(folder).st_mode});
      if (!S_ISLNK(steps.back().info.st_mode)) {
        folder = entry;
      } else if (++links > max_links) {
        cannot_see(path, ELOOP);
      } else {
        const fs::path target = fs::read_symlink(entry);
        names.insert(names.begin(), target.begin(), target.end());
      }
    }
  }
  return steps;
}

bool may_be_planted(const std::string& path) {
  return std::ranges::any_of(resolve_path(path), [](const PathStep& step) {
    const bool sticky = (step.folder_mode & S_ISVTX) != 0;
    return (step.folder_mode & S_IWOTH) != 0 && !(sticky && is_ours(step.info)) &&
           !is_mount_point(step.path);
  });
}

bool is_suspect(const std::string& path, const struct stat& file) {
  return (S_ISREG(file.st_mode) && (file.st_mode & S_IWOTH) != 0) ||
         (!is_ours(file) && may_be_planted(path));
}

bool is_trusted(const std::string& path) {
  try {
    struct stat file{};
    return ::stat(path.c_str(), &file) == 0 && !is_suspect(path, file);
  } catch (const std::system_error&) {
    return false;
  }
}

}  // namespace gridtune
