#include "client/system/files/content_name.hpp"

#include <fmt/core.h>

#include "client/model/keys/hash.hpp"

namespace gridtune {

std::string content_name(const OpenFile& file) {
  std::uint64_t hash = empty_hash;
  const std::uint64_t length =
      file.read_chunks([&hash](std::string_view piece) { hash = hash_bytes(piece, hash); });
  return fmt::format("{:016x}-{}.so", hash, length);
}

}  // namespace gridtune
