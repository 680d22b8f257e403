#pragma once

#include <string>
#include <string_view>

namespace gridtune {

/// Whether the bytes begin with the byte order mark of UTF-16, as Windows writes it.
bool has_utf16_mark(std::string_view bytes);

/// The text of a file in UTF-8, or in UTF-16 with its mark, as UTF-8 with no mark and with line
/// feeds. Any other bytes are an `Error` that names `file` and the line.
std::string plain_text(std::string bytes, std::string_view file);

/// The same for a compiler, which reads bytes: a comment in Latin-1, say, is left as it is.
std::string source_code(const std::string& bytes, std::string_view file);

}  // namespace gridtune
