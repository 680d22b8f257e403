#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace gridtune {

inline bool is_gzip(std::string_view bytes) { return bytes.starts_with("\x1f\x8b"); }

/// Equal input gives equal output: the header holds no time.
std::string gzip(std::string_view bytes);

/// Throws `Error` if the data is cut short, is damaged, or inflates past `max_bytes`.
std::string gunzip(std::string_view bytes, std::size_t max_bytes);

}  // namespace gridtune
