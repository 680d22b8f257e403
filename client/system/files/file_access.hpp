// Who may read and write a file: its owner, group, mode and ACL.
#pragma once

#include <sys/stat.h>

#include <string>

namespace gridtune {

/// Gives the new file `descriptor`, whose mode is 0600 or less, the access of the file at `path`,
/// whose status is `old`. What cannot be carried over is narrowed, so that nobody gains access.
void inherit_access(int descriptor, const std::string& path, const struct stat& old);

}  // namespace gridtune
