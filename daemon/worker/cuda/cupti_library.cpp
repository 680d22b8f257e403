#include "cupti_library.hpp"

#include <cuda.h>
#include <dlfcn.h>

namespace gridtune::worker {
namespace {

std::string soname() { return fmt::format("libcupti.so.{}", CUDA_VERSION / 1000); }

/// Never closed: CUPTI has threads of its own, and the driver calls into it.
void* library() {
  static void* const handle = [] {
    void* const found = ::dlopen(soname().c_str(), RTLD_LAZY | RTLD_LOCAL);
    return found != nullptr
               ? found
               : ::dlopen((GRIDTUNE_CUPTI_FOLDER "/" + soname()).c_str(), RTLD_LAZY | RTLD_LOCAL);
  }();
  return handle;
}

}  // namespace

void* find_cupti_function(const char* name) {
  if (library() == nullptr) {
    throw Error("{} was not found; install CUPTI, or add its folder to LD_LIBRARY_PATH", soname());
  }
  void* const function = ::dlsym(library(), name);
  if (function == nullptr) {
    throw Error("{} lacks {}; install the CUPTI of CUDA {}.{}", soname(), name, CUDA_VERSION / 1000,
                CUDA_VERSION % 1000 / 10);
  }
  return function;
}

void check_cupti(CUptiResult result, const char* name) {
  if (result != CUPTI_SUCCESS) {
    const char* text = "an unknown error";
    GRIDTUNE_CUPTI_FUNCTION(cuptiGetResultString)(result, &text);
    throw CuptiError(result, fmt::format("{} gave {}", name, text));
  }
}

}  // namespace gridtune::worker
