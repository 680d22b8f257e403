// Finds the variables that a kernel reads, and that hold zeros unless the host fills them.
#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

namespace gridtune {

/// A variable with no initialiser, which device code cannot write. Compilers drop an initialiser
/// of zeros, so that counts as none.
struct HostFilledVariable {
  std::string symbol;
  bool is_constant = false;  ///< otherwise it is `__device__`
  bool is_read = true;       ///< false if it is only known to be in the kernel's module

  bool operator==(const HostFilledVariable&) const = default;
};

using HostFilledVariables = std::vector<HostFilledVariable>;
using VariablesByKernel = std::map<std::string, HostFilledVariables, std::less<>>;

/// Whether other device code is linked in, which might write any exported variable.
enum class OtherCode : bool { none, linked };

/// What each kernel of these linked PTX modules reads, itself or in the functions that it names.
/// Kernels that read no such variable are left out. Throws `Error` if a text is not PTX.
VariablesByKernel variables_in_ptx(std::span<const std::string> modules,
                                   OtherCode other_code = OtherCode::none);

}  // namespace gridtune
