// Reads untyped bytes as words.
#pragma once

#include <cstdint>
#include <cstring>
#include <string_view>

namespace gridtune {

/// `index` counts words of that type.
template <class Word>
Word word_at(std::string_view bytes, std::size_t index) {
  Word word{};
  std::memcpy(&word, bytes.data() + (index * sizeof word), sizeof word);
  return word;
}

/// Calls `visit` with each aligned 64-bit word, which is where a pointer can be.
template <class Visit>
void for_each_word(std::string_view bytes, Visit visit) {
  for (std::size_t i = 0; i < bytes.size() / sizeof(std::uint64_t); ++i) {
    visit(word_at<std::uint64_t>(bytes, i));
  }
}

}  // namespace gridtune
