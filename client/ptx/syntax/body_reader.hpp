#pragma once

#include "client/ptx/syntax/declarations.hpp"

namespace gridtune::ptx {

/// Reads a function's body, from its opening brace on, and resolves the names in it. `function`
/// already has its results and parameters.
void read_body(Lexer& lexer, LineTable& lines, Function& function);

}  // namespace gridtune::ptx
