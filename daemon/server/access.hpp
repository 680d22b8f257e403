// Who may do what. A plugin is code that runs as the daemon's user, so all changes are guarded.
#pragma once

#include <sys/types.h>

#include <optional>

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

}  // namespace gridtune
