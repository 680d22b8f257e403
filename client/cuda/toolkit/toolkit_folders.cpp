#include "client/cuda/toolkit/toolkit_folders.hpp"

#include <cuda.h>
#include <dlfcn.h>
#include <fmt/format.h>
#include <link.h>

#include <algorithm>

namespace gridtune {
namespace {

namespace fs = std::filesystem;

/// The program or the shared library that this code is linked into.
fs::path own_file() {
  Dl_info ignored{};
  void* mapping = nullptr;
  if (::dladdr1(reinterpret_cast<void*>(&own_file), &ignored, &mapping, RTLD_DL_LINKMAP) == 0) {
    return {};
  }
  const char* name = static_cast<const link_map*>(mapping)->l_name;
  std::error_code unresolved;
  return fs::canonical(*name == '\0' ? "/proc/self/exe" : name, unresolved);
}

/// Each holds a `lib` or an `include`. From CUDA 13 on, NVIDIA's wheels share one folder.
std::vector<fs::path> wheel_prefixes() {
  const fs::path site = site_packages();
  if (site.empty()) {
    return {};
  }
  std::vector<fs::path> prefixes{site / "nvidia" / fmt::format("cu{}", CUDA_VERSION / 1000)};
  for (const char* name :
       {"cuda_cupti", "cuda_nvrtc", "nvjitlink", "cuda_runtime", "cuda_cccl", "cuda_nvcc"}) {
    prefixes.push_back(site / "nvidia" / name);
  }
  return prefixes;
}

}  // namespace

fs::path site_packages() {
  // The worker is in the package's bin, and the injected library in its lib/gridtune.
  constexpr int deepest = 3;
  fs::path folder = own_file();
  for (int depth = 0; depth < deepest; ++depth) {
    folder = folder.parent_path();
    std::error_code absent;
    if (folder.filename() == "gridtune" && fs::exists(folder / "libgridtune.so", absent)) {
      return folder.parent_path();
    }
  }
  return {};
}

std::vector<fs::path> toolkit_library_folders() {
  std::vector<fs::path> folders = wheel_prefixes();
  for (fs::path& folder : folders) {
    folder /= "lib";
  }
  // The toolkit of the build, then the usual one, since a wheel may come from another machine.
  folders.insert(folders.end(), {"", GRIDTUNE_TOOLKIT_LIBRARIES, GRIDTUNE_CUPTI_FOLDER,
                                 "/usr/local/cuda/lib64", "/usr/local/cuda/extras/CUPTI/lib64"});
  return folders;
}

std::vector<std::string> toolkit_program_folders() {
  std::vector<std::string> folders;
  for (const fs::path& prefix : wheel_prefixes()) {
    folders.push_back(prefix / "bin");
  }
  folders.emplace_back("/usr/local/cuda/bin");
  return folders;
}

std::vector<fs::path> toolkit_header_folders(const fs::path& nvrtc) {
  std::vector<fs::path> prefixes{nvrtc.parent_path().parent_path()};
  const std::vector<fs::path> wheels = wheel_prefixes();
  if (std::ranges::count(wheels, prefixes.front()) != 0) {
    prefixes.insert(prefixes.end(), wheels.begin(), wheels.end());
    prefixes.push_back(fs::path{GRIDTUNE_TOOLKIT_LIBRARIES}.parent_path());
    prefixes.emplace_back("/usr/local/cuda");
  }
  std::vector<fs::path> folders;
  for (const fs::path& prefix : prefixes) {
    for (const fs::path& folder : {prefix / "include", prefix / "include/cccl"}) {
      std::error_code absent;
      if (fs::is_directory(folder, absent) && std::ranges::count(folders, folder) == 0) {
        folders.push_back(folder);
      }
    }
  }
  return folders;
}

}  // namespace gridtune
