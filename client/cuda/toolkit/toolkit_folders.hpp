// Where NVIDIA's libraries and headers may be: in its wheels beside gridtune's, or in a toolkit.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace gridtune {

/// The folder that holds gridtune's Python package, if this code was loaded from inside that.
/// Otherwise empty.
std::filesystem::path site_packages();

/// The folders to try for a library, in order. An empty one stands for the loader's own search.
/// NVIDIA's wheels come first, since a framework that is imported later needs that very version.
std::vector<std::filesystem::path> toolkit_library_folders();

/// Where NVIDIA's wheels, and the usual toolkit, have their programs.
std::vector<std::string> toolkit_program_folders();

/// The include folders for the NVRTC at this path, its own first. NVIDIA's wheels may lack some
/// headers, or spread them over several folders.
std::vector<std::filesystem::path> toolkit_header_folders(const std::filesystem::path& nvrtc);

}  // namespace gridtune
