#pragma once

#include <string>
#include <string_view>

namespace gridtune {

/// A text file however it was saved, as UTF-8 with line feeds. It may have a byte order mark, be
/// UTF-16 or Latin-1, and end its lines in any way.
std::string plain_text(std::string_view bytes);

/// Two digits for each byte. Reading throws `Error` for any other text.
std::string to_hex(std::string_view bytes);
std::string from_hex(std::string_view digits);

}  // namespace gridtune
