// The daemon's own copies of plugins. Each is named by its content, and only its owner can read it.
#pragma once

#include <functional>
#include <optional>
#include <string>

#include "client/system/files/whole_file.hpp"

namespace gridtune {

/// Returns the copy's name. The file is copied piece by piece, as a capture may be huge.
std::string write_plugin_copy(const std::string& folder, const OpenFile& file);
/// `write` fills the copy. Returns false, and keeps nothing, if `name` is not that content's.
[[nodiscard]] bool restore_plugin_copy(const std::string& folder, const std::string& name,
                                       const std::function<void(const OpenFile&)>& write);
/// Returns nothing if there is no such copy, or if it is damaged.
std::optional<OpenFile> open_plugin_copy(const std::string& folder, const std::string& name);
[[nodiscard]] bool has_plugin_copies(const std::string& folder);

/// Tells the daemon's copies from a user's own files, which GRIDTUNE_HOME/plugins may hold too.
bool is_copy_name(const std::string& name);

/// Whether a worker would find this very file by its path.
bool is_readable_at_its_path(const OpenFile& file);

}  // namespace gridtune
