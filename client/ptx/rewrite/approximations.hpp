// The assembler works out an approximation of a constant itself, and gets another result than the
// GPU does. So no constant that a rewrite brings may reach one.
#pragma once

#include "client/ptx/rewrite/editor.hpp"

namespace gridtune::ptx {

/// Such as `ex2.approx`, or a fast division.
bool is_approximation(const Operation& operation);

/// Hides from the assembler each operand of one that is no constant yet, but could become one.
void hide_approximated_values(Excerpt& excerpt);

}  // namespace gridtune::ptx
