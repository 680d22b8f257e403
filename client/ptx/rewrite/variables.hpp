// Where a rewritten kernel finds the variables that lie in memory.
#pragma once

#include "client/model/keys/rewrite.hpp"
#include "client/ptx/syntax/excerpt.hpp"

namespace gridtune::ptx {

/// Replaces each `__device__` and `__constant__` variable by a constant that will hold the address
/// of the program's own. See `variable_mark`.
void share_program_variables(Excerpt& excerpt);

/// Gives each woven copy its own part of the kernel's local variables, and each joined block its
/// own of the shared ones. The kernel's last parameter is the `AskedLaunch`.
void separate_variables(Excerpt& excerpt, const Rewrite& rewrite);

}  // namespace gridtune::ptx
