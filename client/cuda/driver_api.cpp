#include "client/cuda/driver_api.hpp"

#include <dlfcn.h>

#include "client/cuda/driver_prototypes.hpp"

namespace gridtune::driver_api {
namespace {

/// The driver is never closed, since it cannot be unloaded safely.
void* library() {
  static void* const handle = ::dlopen("libcuda.so.1", RTLD_LAZY | RTLD_LOCAL);
  return handle;
}

}  // namespace

bool is_installed() { return library() != nullptr; }

void* find(const char* symbol) { return is_installed() ? ::dlsym(library(), symbol) : nullptr; }

std::string error_text(int error) {
  const char* text = nullptr;
  return GRIDTUNE_DRIVER(cuGetErrorString, error, &text) == success ? text : std::to_string(error);
}

}  // namespace gridtune::driver_api
