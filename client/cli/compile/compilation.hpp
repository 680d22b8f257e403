// Compiles a user's CUDA source with nvcc, to learn about its kernels.
#pragma once

#include <string>
#include <vector>

#include "client/cli/compile/compiler_flags.hpp"
#include "client/system/files/removal_guard.hpp"
#include "client/system/files/scratch_directory.hpp"

namespace gridtune::cli {

/// One source with its flags, and a temporary folder for what the compiler makes of it.
class Compilation {
 public:
  Compilation(std::string source_path, CompilerFlags flags);

  /// Runs nvcc on "unit.cu", which is the source and then `appended`. `options` must be plain
  /// words. Throws `Error` with the compiler's first errors.
  void run(const std::vector<std::string>& options, const std::string& appended = "") const;

  [[nodiscard]] const std::string& folder() const { return scratch_.path(); }
  /// A file that the compiler has written.
  [[nodiscard]] std::string read(const std::string& name) const;

 private:
  std::string source_path_;
  CompilerFlags flags_;
  std::string architecture_;
  ScratchDirectory scratch_;
  RemovalGuard guard_;
};

/// Optimised PTX with line information. It is for the architecture that the flags name, or else for
/// this machine's GPU, or else for sm_90.
std::string compile_to_ptx(const std::string& source_path, const CompilerFlags& flags);

}  // namespace gridtune::cli
