#pragma once

#include <concepts>
#include <cstdint>
#include <string_view>

#include "client/model/keys/hash.hpp"

namespace gridtune {

/// A hash of a sequence of numbers and strings, in which the strings' bounds count too.
class Digest {
 public:
  template <class... Values>
  Digest& add(const Values&... values) {
    (add_one(values), ...);
    return *this;
  }

  template <class Range>
  Digest& add_all(const Range& values) {
    add(values.size());
    for (const auto& value : values) {
      add(value);
    }
    return *this;
  }

  [[nodiscard]] std::uint64_t value() const { return hash_; }

 private:
  void add_one(std::integral auto number) {
    const auto wide = static_cast<std::uint64_t>(number);
    hash_ = hash_bytes({reinterpret_cast<const char*>(&wide), sizeof wide}, hash_);
  }

  void add_one(std::string_view bytes) {
    add_one(bytes.size());
    hash_ = hash_bytes(bytes, hash_);
  }

  std::uint64_t hash_ = empty_hash;
};

}  // namespace gridtune
