// Files that are read and replaced in one piece. Errors name the path.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace gridtune {

/// Refuses all but a regular file of at most `max_bytes`, so that a FIFO cannot block the daemon.
std::string read_file(const std::string& path, std::size_t max_bytes);

/// Anyone may read the new file. Readers, even after a power cut, find all of it or the old one.
void replace_file(const std::string& path, std::string_view bytes);

/// Removes what was left by a process that died while it replaced `path`.
void remove_partial_files(const std::string& path);

}  // namespace gridtune
