// Following symbolic links to the place that a write goes to, even if nothing is there yet.
#pragma once

#include <sys/types.h>

#include <filesystem>
#include <string>

namespace gridtune {

/// The end of the chain of links that starts at `path`. A link in /proc ends the chain, since it
/// stands for an open descriptor and not for a name. Throws at a link or file that another user has
/// put in a folder such as /tmp, with which that user could redirect the write or read it.
std::filesystem::path follow_links(const std::string& path);

/// Creates the folder that `path` leads to, with `mode` less the umask, and its parents. Returns
/// false if it was there already.
bool create_folder(const std::string& path, mode_t mode = 0777);

}  // namespace gridtune
