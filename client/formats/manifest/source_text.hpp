// Just enough of C++'s lexical rules to look at CUDA source without compiling it.
#pragma once

#include <functional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace gridtune {

bool is_identifier(std::string_view text);

/// Comments become spaces, so that every position and line stays.
std::string without_comments(std::string text);

/// Words, quoted texts and single marks; "::" is one. They are views of `text`.
std::vector<std::string_view> tokens_of(std::string_view text);

/// Where `word` stands as a whole word, in quoted texts and comments too.
std::vector<std::size_t> word_positions(std::string_view text, std::string_view word);

std::set<std::string, std::less<>> identifiers_in(const std::string& text);

/// Ignores case, since Windows may leave a file's name in capitals.
bool has_ending(std::string_view text, std::string_view ending);

}  // namespace gridtune
