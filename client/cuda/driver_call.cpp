#include "client/cuda/driver_call.hpp"

#include <dlfcn.h>

namespace gridtune::driver_api {
namespace {

/// Never closed: the driver cannot be unloaded safely.
void* library() {
  static void* const handle = ::dlopen("libcuda.so.1", RTLD_LAZY | RTLD_LOCAL);
  return handle;
}

}  // namespace

bool is_installed() { return library() != nullptr; }

void* find(const char* name) { return is_installed() ? ::dlsym(library(), name) : nullptr; }

std::string error_text(int error) {
  const char* text = nullptr;
  return call("cuGetErrorString", error, &text) == success ? text : std::to_string(error);
}

}  // namespace gridtune::driver_api
