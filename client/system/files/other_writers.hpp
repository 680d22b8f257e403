// Who could change a file, or put another in its place.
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

/// "alice", or "user 1234" for one that has no name.
std::string user_name(uid_t uid);

}  // namespace gridtune
