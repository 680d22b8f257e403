// The files that the command line names, and those that lie beside the program.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace gridtune::cli {

std::filesystem::path program_folder();

/// The plugins that come with this program, whether it is installed or in its build folder.
std::filesystem::path bundled_folder();

/// What `gridtune record` injects into a program.
std::filesystem::path injected_library();

/// The include folder with <gridtune/device.cuh>, which a manifest's source may include.
std::filesystem::path header_folder();

/// Makes a path absolute, since the daemon has another working folder. A link is not resolved,
/// because its name is the plugin's name.
std::string absolute_path(const std::string& typed);

/// The folder's *.so and *.toml files, by name; none if it cannot be read.
std::vector<std::string> plugins_in(const std::filesystem::path& folder);

}  // namespace gridtune::cli
