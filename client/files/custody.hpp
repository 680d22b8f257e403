// Who could have put a file where it is, and who could put another there.
#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

namespace gridtune {

/// Those who may change a file. Root always may.
struct Keepers {
  std::vector<uid_t> users;
  std::optional<gid_t> group;
};

/// How anyone else could change what `path` leads to, with the remedy; empty if nobody could. It
/// looks at the file, and at every folder and link on the way. Throws if one cannot be seen.
std::string exposure(const std::string& path, const Keepers& keepers);

/// Whether the way to `path` passes through something that any user could have made, as in /tmp,
/// and that neither root nor this user did. Throws as `exposure` does.
bool may_be_planted(const std::string& path);

/// "alice", or "user 1234" for one that has no name.
std::string user_name(uid_t uid);

}  // namespace gridtune
