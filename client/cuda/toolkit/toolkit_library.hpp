// A library of the CUDA toolkit, loaded at run time so that the rest works without it.
#pragma once

#include <string>

namespace gridtune {

/// It is never closed: these libraries have threads of their own, and the driver calls into them.
class ToolkitLibrary {
 public:
  /// `stem` is such as "libnvrtc". toolkit_folders.hpp says where it is looked for.
  ToolkitLibrary(const char* title, const char* stem);

  /// Throws an `Error` with the remedy if the library or the function is missing.
  [[nodiscard]] void* function(const char* name) const;
  /// Empty if it was not found.
  [[nodiscard]] std::string path() const;

 private:
  const char* title_;
  std::string soname_;
  void* handle_ = nullptr;
};

}  // namespace gridtune

/// A library's function, with the type that its header gives it.
#define GRIDTUNE_FUNCTION_OF(library, name) \
  reinterpret_cast<decltype(&name)>((library).function(#name))
