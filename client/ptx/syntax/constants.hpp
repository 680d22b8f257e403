// The numbers among an instruction's operands.
#pragma once

#include <optional>

#include "client/ptx/syntax/lexer.hpp"

namespace gridtune::ptx {

/// Takes an integer, or an expression of them such as inline assembly has. Returns nothing, having
/// taken some of it, if its value is not sure.
std::optional<std::int64_t> take_constant(Lexer& lexer);

/// Takes a decimal fraction such as -1.5e-3, and returns its text. That is empty if there is none.
std::string_view take_fraction(Lexer& lexer);

}  // namespace gridtune::ptx
