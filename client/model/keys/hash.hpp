// 64-bit FNV-1a. Stored files depend on it, and libgridtune may depend on no library.
#pragma once

#include <cstdint>
#include <string_view>

namespace gridtune {

inline constexpr std::uint64_t empty_hash = 0xcbf29ce484222325;

constexpr std::uint64_t hash_bytes(std::string_view bytes, std::uint64_t hash = empty_hash) {
  for (const char byte : bytes) {
    hash = (hash ^ static_cast<unsigned char>(byte)) * 0x100000001b3;
  }
  return hash;
}

}  // namespace gridtune
