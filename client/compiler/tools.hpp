// The programs and libraries that make a cubin.
#pragma once

#include <string>
#include <vector>

#include "client/formats/manifest/package.hpp"
#include "client/model/error.hpp"

namespace gridtune {

/// The source is at fault, so trying again is of no use. The message is the compiler's.
class CompileError : public Error {
 public:
  using Error::Error;
};

struct Translation {
  std::string cubin;
  std::string ptx;
  std::string symbol;
};

/// The options are those of `options_for`. These throw `CompileError` with the whole log. A recipe
/// that names no kernel gives those that the source has anyway.
Translation compile_with_nvrtc(const Package& package, const Recipe& recipe);
/// `scratch` is an empty folder.
Translation compile_with_nvcc(const Package& package, const Recipe& recipe,
                              const std::string& scratch);
std::string assemble_ptx(std::string_view ptx, const std::vector<std::string>& options);

/// The paths of the two libraries, or an empty string for one that is missing.
std::string nvrtc_path();
std::string ptx_linker_path();

}  // namespace gridtune
