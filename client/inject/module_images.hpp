// Keeps the PTX that a program gives the driver, so that a capture can be proved.
#pragma once

#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "client/formats/capture/capture.hpp"
#include "client/inject/launch_call.hpp"

namespace gridtune::recorder {

/// All methods are thread-safe.
class ModuleImages {
 public:
  /// `handle` is a CUmodule or a CUlibrary, and `image` is whatever the driver has loaded it from.
  void note_image(void* handle, bool is_library, const void* image);
  void note_file(void* handle, bool is_library, const char* path);
  void forget(void* handle);

  /// The PTX that a launch's machine code, `cubin`, was compiled from.
  CapturedPtx ptx_of(const LaunchCall& call, const std::string& symbol, std::string_view cubin);

 private:
  struct Image {
    bool is_library = false;
    std::string code;  ///< PTX, or fat binaries that have some
  };

  std::string code_of(const LaunchCall& call, const std::string& symbol);

  std::mutex mutex_;
  std::map<void*, Image> images_;
};

}  // namespace gridtune::recorder
