// The daemon's own copies of plugins. Each is named by its content, and only its owner can read it.
#pragma once

#include <optional>
#include <string>

#include "whole_file.hpp"

namespace gridtune {

/// These return the copy's name. A file is copied piece by piece, as a capture may be huge.
std::string write_plugin_copy(const std::string& folder, const OpenFile& file);
std::string write_plugin_copy(const std::string& folder, const std::string& bytes);
/// Nothing if there is no such copy, or if it is damaged.
std::optional<std::string> read_plugin_copy(const std::string& folder, const std::string& name);

/// GRIDTUNE_HOME may be a folder whose "plugins" holds the user's own files too.
bool is_copy_name(const std::string& name);

}  // namespace gridtune
