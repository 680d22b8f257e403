// The one binding of the CUDA driver API. libcuda is loaded at run time, so that every program
// starts on a machine with no driver. Include <cuda.h> for the functions' prototypes, or
// driver_prototypes.hpp in code that must build without the toolkit.
#pragma once

#include <atomic>
#include <string>

namespace gridtune::driver_api {

// CUresult values of cuda.h, which the driver's ABI fixes.
inline constexpr int success = 0;
inline constexpr int not_found = 500;

bool is_installed();
/// Returns null if there is no driver, or if it does not export `symbol`.
void* find(const char* symbol);
std::string error_text(int error);

template <class Result, class... Parameters>
Result missing_function(Parameters... /*ignored*/) {
  return static_cast<Result>(not_found);
}

/// Looks a function up once for each call site, since each has its own type of `symbol`. A guarded
/// static could deadlock against the loader's lock, when a library's constructor calls the driver.
template <class Function, class Symbol>
Function* resolve(Symbol symbol) {
  static std::atomic<Function*> cached{nullptr};
  Function* function = cached.load(std::memory_order_acquire);
  if (function == nullptr) {
    function = missing_function;
    if (void* const found = find(symbol())) {
      function = reinterpret_cast<Function*>(found);
    }
    cached.store(function, std::memory_order_release);
  }
  return function;
}

}  // namespace gridtune::driver_api

#define GRIDTUNE_QUOTED(name) #name

/// Calls a driver function, or returns CUDA_ERROR_NOT_FOUND. cuda.h expands a name to its current
/// version, such as cuMemcpyDtoH_v2, so the symbol and the type always belong to the same version.
#define GRIDTUNE_DRIVER(name, ...) \
  ::gridtune::driver_api::resolve<decltype(name)>([] { return GRIDTUNE_QUOTED(name); })(__VA_ARGS__)
