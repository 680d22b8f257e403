// Compares the machine code of cubins, whose instructions all have 16 bytes since Volta.
#pragma once

#include <string>
#include <string_view>

namespace gridtune {

/// But for the bits that negate an operand, since `-a * b` is `a * -b`.
bool has_same_code(std::string_view cubin, std::string_view other);

/// Whether the kernel has as many of each multiplication, addition and fusion of floats in both,
/// which holds across releases of the assembler. It has not if either cannot be read.
bool has_same_arithmetic(std::string_view cubin, std::string_view other, const std::string& kernel);

}  // namespace gridtune
