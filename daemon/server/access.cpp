#include "daemon/server/access.hpp"

#include <sys/socket.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <filesystem>
#include <vector>

#include "client/model/error.hpp"
#include "client/system/files/other_writers.hpp"

namespace gridtune {
namespace {

namespace fs = std::filesystem;
using fs::perms;

bool has_supplementary_group(int socket, gid_t group) {
  socklen_t bytes = 0;
  ::getsockopt(socket, SOL_SOCKET, SO_PEERGROUPS, nullptr, &bytes);  // fails, and gives the size
  std::vector<gid_t> groups(bytes / sizeof(gid_t));
  return ::getsockopt(socket, SOL_SOCKET, SO_PEERGROUPS, groups.data(), &bytes) == 0 &&
         std::ranges::count(groups, group) != 0;
}

bool is_owner(uid_t uid) { return uid == 0 || uid == ::geteuid(); }

/// Says how others could write to a user's folder. Its parents are not checked, since users do keep
/// their homes under shared or group-writable ones.
std::string unsafe_access_to_users_folder(const std::string& folder) {
  struct stat info{};
  if (::stat(folder.c_str(), &info) != 0) {
    throw Error("cannot use the folder {}: {}", folder, std::strerror(errno));
  }
  if (!is_owner(info.st_uid)) {
    return "it belongs to " + user_name(info.st_uid);
  }
  return (info.st_mode & S_IWOTH) != 0 ? "anyone may write to it (`chmod o-w` ends that)" : "";
}

bool is_private_name(const std::string& name) {
  return name.starts_with("gridtune.db") ||
         (name.starts_with("gridtuned.") && name.ends_with(".log")) ||
         (name.starts_with("before-restore-") && name.ends_with(".backup"));
}

}  // namespace

Peer identify_peer(int socket, const AccessRules& rules) {
  ucred credentials{};
  socklen_t length = sizeof credentials;
  if (::getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &credentials, &length) != 0) {
    return {.rules = rules};
  }
  const bool owner = is_owner(credentials.uid);
  const bool member = rules.admin_group && (credentials.gid == *rules.admin_group ||
                                            has_supplementary_group(socket, *rules.admin_group));
  return {credentials.uid, owner, owner || member, rules};
}

void check_code_file(const OpenFile& file, const Peer& peer) {
  // A sealed file is a package that the caller has made, and the CLI has checked its parts.
  if (!peer.rules.machine_wide || file.is_sealed()) {
    return;
  }
  const std::string& path = file.path();
  if (const std::string how =
          unsafe_write_access(path, {{::geteuid(), peer.uid}, peer.rules.admin_group});
      !how.empty()) {
    throw Error("the machine-wide daemon refuses {}, since other users could overwrite it: {}",
                path, how);
  }
  struct stat named{};
  struct stat opened{};
  if (::stat(path.c_str(), &named) != 0 || ::fstat(file.descriptor(), &opened) != 0 ||
      named.st_dev != opened.st_dev || named.st_ino != opened.st_ino) {
    throw Error("the daemon sees another file at {} than the one that it was given", path);
  }
}

void check_own_files(const Locations& locations, const AccessRules& rules) {
  if (!rules.machine_wide) {
    if (const std::string how = unsafe_access_to_users_folder(locations.folder); !how.empty()) {
      throw Error("other users could plant files in {}: {}; set GRIDTUNE_HOME to a folder of yours",
                  locations.folder, how);
    }
    return;
  }
  std::vector<std::string> paths{locations.folder, fs::path(locations.socket).parent_path()};
  if (fs::exists(locations.settings)) {
    paths.push_back(locations.settings);  // It names the worker program.
  }
  for (const std::string& path : paths) {
    if (const std::string how = unsafe_write_access(path, {{::geteuid()}, rules.admin_group});
        !how.empty()) {
      throw Error("other users could change {}: {}", path, how);
    }
  }
}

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
