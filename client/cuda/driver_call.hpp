// Calls into the CUDA driver by name, with none of its headers.
#pragma once

#include <string>

namespace gridtune::driver_api {

// The values of cuda.h, which the driver's ABI fixes.
inline constexpr int success = 0;
inline constexpr int not_found = 500;

bool is_installed();
/// Null if there is no driver, or no such function in it.
void* find(const char* name);
std::string error_text(int error);

/// The arguments' types must be exactly those of the function's parameters.
template <class... Arguments>
int call(void* function, Arguments... arguments) {
  return function != nullptr ? reinterpret_cast<int (*)(Arguments...)>(function)(arguments...)
                             : not_found;
}

template <class... Arguments>
int call(const char* name, Arguments... arguments) {
  return call(find(name), arguments...);
}

}  // namespace gridtune::driver_api
