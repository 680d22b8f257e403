// The device code in a program, a library, an object, an archive, a fat binary or a cubin.
#pragma once

#include <functional>
#include <optional>

#include "client/ptx/binaries/cubin_ptx.hpp"

namespace gridtune::ptx {

/// One module of device code, as one GPU would run it.
struct DeviceModule {
  CubinPtx ptx;
  std::vector<std::string> kernels;  ///< those of its machine code, if it has any
  bool fits = true;  ///< false if no code fits the architecture, and this is the newest instead
};

/// Whether a file begins as one of those kinds does.
bool is_binary(std::string_view file);

/// Visits the modules that a GPU of this architecture, such as 90, would load, one at a time. With
/// none given, or where none fits, it takes each module's newest code. Throws an `Error` that ends
/// a sentence about the file.
void for_each_module(std::string_view file, std::optional<unsigned> architecture,
                     const std::function<void(const DeviceModule&)>& visit);

}  // namespace gridtune::ptx
