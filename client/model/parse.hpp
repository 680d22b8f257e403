// Values as people type them. Each parser throws `UsageError`, naming the text and the forms.
#pragma once

#include <chrono>
#include <string_view>

#include <gridtune/geometry.hpp>

namespace gridtune {

/// A size, with the number of axes that were typed.
struct TypedSize {
  Size size;
  std::uint32_t dimensions = 1;

  bool operator==(const TypedSize&) const = default;
};

/// "1000000", "1e6", "2^20", "4Mi", "1.5M" or "1920x1080".
TypedSize parse_size(std::string_view text);

/// "4GiB", "512 MiB" or "2^30"; more than zero.
std::uint64_t parse_bytes(std::string_view text);

/// "250ms", "30s", "1.5h" or "1d12h"; more than zero, and at most ten years.
std::chrono::milliseconds parse_duration(std::string_view text);

}  // namespace gridtune
