// The plugins that a command line names, of whichever kind.
#pragma once

#include <optional>
#include <string>

#include "client/system/files/whole_file.hpp"

namespace gridtune::cli {

/// The file itself; or for a manifest, a package of it and all that it names. Those files pass
/// through `open`.
OpenFile open_plugin(const std::string& path, OpenFile (*open)(const std::string& path));

/// The plugin that `typed` stands for: that file, or the manifest of a source, or for a bare name
/// a manifest here or a bundled one. Throws for a source that has none.
std::optional<std::string> plugin_path(const std::string& typed);

/// Where `gridtune init` puts the manifest of a source.
std::string manifest_beside(const std::string& source);

}  // namespace gridtune::cli
