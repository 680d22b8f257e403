// Who may do what, to the daemon and to the files of its folder. A plugin is code that runs as the
// daemon's user, so all changes are guarded.
#pragma once

#include <sys/stat.h>
#include <sys/types.h>

#include <optional>
#include <string>

#include "client/system/files/whole_file.hpp"
#include "client/system/locations.hpp"

namespace gridtune {

struct AccessRules {
  bool machine_wide = false;
  std::optional<gid_t> admin_group;
};

/// The user at the other end of a connection, as the kernel saw it connect.
struct Peer {
  uid_t uid = static_cast<uid_t>(-1);
  bool owner = false;    ///< the daemon's own user, or root
  bool trusted = false;  ///< one of those, or a member of the admin group
  AccessRules rules;
};

Peer identify_peer(int socket, const AccessRules& rules);

/// `file` holds code. A machine-wide daemon refuses it if other users could overwrite it.
void check_code_file(const OpenFile& file, const Peer& peer);

/// Throws if other users could plant a socket, a table or a plugin among the daemon's files.
void check_own_files(const Locations& locations, const AccessRules& rules);

/// Closes the database, the log and what a restore replaced to other users, if anyone may read
/// them. A mode that admits only a group is an administrator's choice, and stays. Lets nobody else
/// change the table, and anyone read the machine-wide one.
void set_own_modes(const Locations& locations, bool machine_wide);

/// A file that this process holds open, so that no other can get its inode.
class HeldFile {
 public:
  explicit HeldFile(std::string path);

  [[nodiscard]] const std::string& path() const { return path_; }
  /// Whether its name has been deleted, or now leads to another file.
  [[nodiscard]] bool is_lost() const;

 private:
  std::string path_;
  struct stat held_{};
};

}  // namespace gridtune
