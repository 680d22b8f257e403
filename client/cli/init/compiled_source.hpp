// What the compiler makes of a source, which is all that a draft is derived from.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "client/cli/compile/compiler_flags.hpp"
#include "client/formats/manifest/package.hpp"
#include "client/formats/manifest/signature.hpp"

namespace gridtune::cli {

/// A part that this kind of source does not give is empty.
struct CompiledSource {
  SourceKind kind = SourceKind::cuda;
  std::string ptx;
  std::string cubin;      ///< of CUDA C++, a debug build
  std::string host_dump;  ///< in GIMPLE
  std::string preprocessed;
  std::vector<Signature> kernels;
  std::string instance;                ///< the symbol of the kernel that the compiler had to find
  std::vector<std::string> templates;  ///< that could be meant, and have no instance
};

/// If the source has no kernel that `wanted` names, it is taken for a template and instantiated. So
/// is a source's only template, with its default arguments.
CompiledSource compile_source(const std::string& path, const CompilerFlags& flags,
                              const std::optional<std::string>& wanted);

}  // namespace gridtune::cli
