// The compiler options that a manifest keeps, for the code that hands them to each tool.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace gridtune {

struct CompilerOption {
  std::string name;   ///< nvcc's or NVRTC's long name, without dashes: "gpu-architecture"
  std::string value;  ///< empty for a switch
};

/// Reads "-name", "--name" or "-name=value", by any of the option's names. Gives nothing unless it
/// is an option that bears on device code.
std::optional<CompilerOption> parse_compiler_option(std::string_view option);

/// The options in the value of -Xptxas or -Xcompiler: "-v,-maxntid=32,4" has two.
std::vector<std::string> forwarded_options(std::string_view value);

}  // namespace gridtune
