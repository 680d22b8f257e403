// Whether another user could have put a file where it is.
#pragma once

#include <sys/stat.h>

#include <string>
#include <vector>

namespace gridtune {

struct PathStep {
  std::string path;
  struct stat info;
  mode_t folder_mode;  ///< of the folder that holds it
};

/// Every folder and link that the kernel passes as it resolves the absolute `path`, then the file.
/// Throws `std::system_error` if one cannot be seen.
std::vector<PathStep> resolve_path(const std::string& path);

/// Whether the way to `path` passes through something that any user could have made, as in /tmp,
/// and that neither root nor this user did. Throws as `resolve_path` does.
bool may_be_planted(const std::string& path);

/// Whether the table or socket `file`, found at `path`, may be any user's work: it is a table that
/// anyone may write to, or it is another user's and may be planted. Throws as `resolve_path` does.
bool is_suspect(const std::string& path, const struct stat& file);

inline constexpr const char* suspect_words =
    "any user could have written it; GRIDTUNE_TABLE names a table that you trust";

/// Whether `path` leads to a file that is not suspect.
bool is_trusted(const std::string& path);

}  // namespace gridtune
