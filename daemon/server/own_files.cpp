#include "daemon/server/own_files.hpp"

#include <cerrno>
#include <cstring>
#include <filesystem>

#include "client/model/error.hpp"

namespace gridtune {
namespace {

namespace fs = std::filesystem;
using fs::perms;

bool is_private_name(const std::string& name) {
  return name.starts_with("gridtune.db") ||
         (name.starts_with("gridtuned.") && name.ends_with(".log")) ||
         (name.starts_with("before-restore-") && name.ends_with(".backup"));
}

}  // namespace

void set_own_modes(const Locations& locations, bool machine_wide) {
  std::error_code left;
  for (const fs::directory_entry& file : fs::directory_iterator{locations.folder, left}) {
    const fs::file_status status = file.symlink_status(left);
    if (is_private_name(file.path().filename()) && fs::is_regular_file(status) &&
        (status.permissions() & perms::others_read) != perms::none) {
      fs::permissions(file, perms::group_all | perms::others_all, fs::perm_options::remove, left);
    }
  }
  // Each new table inherits the mode of the one before it.
  if (const std::string table = locations.table(); fs::is_regular_file(table, left)) {
    fs::permissions(table, perms::group_write | perms::others_write, fs::perm_options::remove,
                    left);
    if (machine_wide) {
      fs::permissions(table, perms::group_read | perms::others_read, fs::perm_options::add, left);
    }
  }
}

HeldFile::HeldFile(std::string path) : path_(std::move(path)) {
  if (::stat(path_.c_str(), &held_) != 0) {
    throw Error("cannot use {}: {}", path_, std::strerror(errno));
  }
}

bool HeldFile::is_lost() const {
  struct stat named{};
  if (::stat(path_.c_str(), &named) != 0) {
    // Any other error, such as a network file system's, may pass.
    return errno == ENOENT || errno == ENOTDIR || errno == ESTALE;
  }
  return named.st_dev != held_.st_dev || named.st_ino != held_.st_ino;
}

}  // namespace gridtune
