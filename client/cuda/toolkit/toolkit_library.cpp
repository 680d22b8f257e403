#include "client/cuda/toolkit/toolkit_library.hpp"

#include <cuda.h>
#include <dlfcn.h>
#include <link.h>

#include "client/model/error.hpp"

namespace gridtune::worker {

ToolkitLibrary::ToolkitLibrary(const char* title, const char* stem)
    : title_(title), soname_(fmt::format("{}.so.{}", stem, CUDA_VERSION / 1000)) {
  for (const char* folder : {"", GRIDTUNE_TOOLKIT_LIBRARIES "/", GRIDTUNE_CUPTI_FOLDER "/"}) {
    if (handle_ == nullptr) {
      handle_ = ::dlopen((folder + soname_).c_str(), RTLD_LAZY | RTLD_LOCAL);
    }
  }
}

void* ToolkitLibrary::function(const char* name) const {
  if (handle_ == nullptr) {
    throw Error("{} was not found; install {}, or add its folder to LD_LIBRARY_PATH", soname_,
                title_);
  }
  void* const found = ::dlsym(handle_, name);
  if (found == nullptr) {
    throw Error("{} lacks {}; install the {} of CUDA {}.{}", soname_, name, title_,
                CUDA_VERSION / 1000, CUDA_VERSION % 1000 / 10);
  }
  return found;
}

std::string ToolkitLibrary::path() const {
  const link_map* mapping = nullptr;
  return handle_ != nullptr && ::dlinfo(handle_, RTLD_DI_LINKMAP, &mapping) == 0 ? mapping->l_name
                                                                                 : "";
}

}  // namespace gridtune::worker
