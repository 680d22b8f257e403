// Who could change a file, or put another in its place.
#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

namespace gridtune {

/// The users and the group that may change a file. Root always may.
struct AllowedWriters {
  std::vector<uid_t> users;
  std::optional<gid_t> group;
};

/// Says how anyone else could change what `path` leads to, with the remedy; empty if nobody could.
/// It checks the file, and every folder and link on the way. Throws if one cannot be seen.
std::string unsafe_write_access(const std::string& path, const AllowedWriters& allowed);

/// Returns "alice", or "user 1234" for a user with no name.
std::string user_name(uid_t uid);

}  // namespace gridtune
