#include "client/cuda/toolkit/toolkit_library.hpp"

#include <cuda.h>
#include <dlfcn.h>
#include <link.h>

#include "client/cuda/toolkit/toolkit_folders.hpp"
#include "client/model/error.hpp"

namespace gridtune {
namespace {

/// Loads the files in a library's folder whose names begin with `prefix`.
void load_beside(const std::filesystem::path& library, const std::string& prefix) {
  std::error_code unreadable;
  for (const auto& entry : std::filesystem::directory_iterator{library.parent_path(), unreadable}) {
    if (entry.path().filename().string().starts_with(prefix)) {
      ::dlopen(entry.path().c_str(), RTLD_LAZY | RTLD_LOCAL);
    }
  }
}

}  // namespace

ToolkitLibrary::ToolkitLibrary(const char* title, const char* stem)
    : title_(title), soname_(fmt::format("{}.so.{}", stem, CUDA_VERSION / 1000)) {
  // Two copies of CUPTI cannot work in one process.
  handle_ = ::dlopen(soname_.c_str(), RTLD_LAZY | RTLD_LOCAL | RTLD_NOLOAD);
  for (const std::filesystem::path& folder : toolkit_library_folders()) {
    if (handle_ == nullptr) {
      handle_ = ::dlopen((folder / soname_).c_str(), RTLD_LAZY | RTLD_LOCAL);
    }
  }
}

void* ToolkitLibrary::function(const char* name) const {
  if (handle_ == nullptr && !site_packages().empty()) {
    throw Error(
        "{} was not found; run `pip install 'gridtune[{}]'`, or add its folder to LD_LIBRARY_PATH",
        soname_, CUDA_VERSION / 1000 == 12 ? "cuda12" : "cuda");
  }
  if (handle_ == nullptr) {
    throw Error("{} was not found; install {}, or add its folder to LD_LIBRARY_PATH", soname_,
                title_);
  }
  void* const found = ::dlsym(handle_, name);
  if (found == nullptr) {
    throw Error("{} lacks {}; install the {} of CUDA {}.{}", soname_, name, title_,
                CUDA_VERSION / 1000, CUDA_VERSION % 1000 / 10);
  }
  // These functions open a second library by its bare name. The loader would not find that in a
  // folder such as a wheel's, but it takes one that is loaded already.
  if (const std::string_view asked = name; asked == "nvrtcCompileProgram") {
    load_beside(path(), fmt::format("libnvrtc-builtins.so.{}.", CUDA_VERSION / 1000));
  } else if (asked.starts_with("cuptiProfiler")) {
    load_beside(path(), "libnvperf_host.so");
  }
  return found;
}

std::string ToolkitLibrary::path() const {
  const link_map* mapping = nullptr;
  return handle_ != nullptr && ::dlinfo(handle_, RTLD_DI_LINKMAP, &mapping) == 0 ? mapping->l_name
                                                                                 : "";
}

}  // namespace gridtune
