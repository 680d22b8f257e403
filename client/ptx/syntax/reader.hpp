// Reads the text of a PTX module, in time and memory that are linear in its length.
#pragma once

#include <string_view>

#include "client/ptx/syntax/module.hpp"

namespace gridtune::ptx {

/// Several times the largest module of NVIDIA's own libraries. Reading takes five times as much.
inline constexpr std::size_t max_module_bytes = 512 << 20;

/// Whether the first token of the text is .version.
bool looks_like_ptx(std::string_view text);

/// The text must outlive the module. Any opcode is accepted, so PTX that is newer than this reader
/// is read too. Throws an `Error` with the line.
Module read_module(std::string_view text);

}  // namespace gridtune::ptx
