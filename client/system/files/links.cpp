#include "client/system/files/links.hpp"

#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "client/system/files/file_error.hpp"
#include "client/system/files/other_writers.hpp"

namespace gridtune {
namespace {

namespace fs = std::filesystem;

constexpr int max_links = 40;  // as in Linux

/// The rule of Linux's fs.protected_symlinks, which `readlink` and `rename` do not apply.
bool is_planted(const struct stat& entry, const fs::path& folder) {
  constexpr mode_t shared = S_ISVTX | S_IWOTH;
  struct stat info{};
  return entry.st_uid != 0 && entry.st_uid != ::geteuid() && !S_ISDIR(entry.st_mode) &&
         ::stat(folder.c_str(), &info) == 0 && (info.st_mode & shared) == shared &&
         entry.st_uid != info.st_uid;
}

bool is_in_proc(const fs::path& folder) {
  struct statfs info{};
  return ::statfs(folder.c_str(), &info) == 0 && info.f_type == PROC_SUPER_MAGIC;
}

}  // namespace

fs::path follow_links(const std::string& path) {
  fs::path end = fs::absolute(path);
  for (int links = 0; links <= max_links; ++links) {
    struct stat entry{};
    if (::lstat(end.c_str(), &entry) != 0) {
      return end;
    }
    const fs::path folder = end.parent_path();
    if (is_planted(entry, folder)) {
      throw Error("cannot write {}: {} belongs to {}, in a folder that anyone may write to", path,
                  end.string(), user_name(entry.st_uid));
    }
    if (!S_ISLNK(entry.st_mode) || is_in_proc(folder)) {
      return end;
    }
    end = folder / fs::read_symlink(end);
  }
  cannot("write", path, ELOOP);
}

bool create_folder(const std::string& path, mode_t mode) {
  const auto without_slash = [](const fs::path& name) {
    return name.has_filename() ? name : name.parent_path();
  };
  const fs::path folder = without_slash(follow_links(without_slash(path)));
  std::error_code mkdir_will_say;
  fs::create_directories(folder.parent_path(), mkdir_will_say);
  if (::mkdir(folder.c_str(), mode) == 0) {
    return true;
  }
  if (const int cause = errno; !fs::is_directory(folder, mkdir_will_say)) {
    cannot("create the folder", path, cause);
  }
  return false;
}

}  // namespace gridtune
