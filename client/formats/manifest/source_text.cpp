#include "client/formats/manifest/source_text.hpp"

#include <algorithm>
#include <cctype>

namespace gridtune {
namespace {

bool is_word_character(unsigned char c) { return std::isalnum(c) != 0 || c == '_'; }

/// The length of the token that `text` begins with. A quote ends with its line at the latest.
std::size_t token_length(std::string_view text) {
  if (is_word_character(text[0])) {
    return static_cast<std::size_t>(std::ranges::find_if_not(text, is_word_character) -
                                    text.begin());
  }
  if (text[0] != '"' && text[0] != '\'') {
    return text.starts_with("::") ? 2 : 1;
  }
  for (std::size_t i = 1; i < text.size() && text[i] != '\n'; i += text[i] == '\\' ? 2 : 1) {
    if (text[i] == text[0]) {
      return i + 1;
    }
  }
  return 1;
}

}  // namespace

bool is_identifier(std::string_view text) {
  return !text.empty() && std::isdigit(static_cast<unsigned char>(text[0])) == 0 &&
         std::ranges::all_of(text, is_word_character);
}

std::string without_comments(std::string text) {
  for (std::size_t at = 0; at < text.size();) {
    const std::string_view rest = std::string_view{text}.substr(at);
    if (!rest.starts_with("//") && !rest.starts_with("/*")) {
      at += token_length(rest);
      continue;
    }
    const bool to_line_end = rest[1] == '/';
    const std::size_t end = std::min(rest.find(to_line_end ? "\n" : "*/", 2), rest.size());
    for (const std::size_t stop = at + std::min(end + (to_line_end ? 0 : 2), rest.size());
         at < stop; ++at) {
      text[at] = text[at] == '\n' ? '\n' : ' ';
    }
  }
  return text;
}

std::vector<std::string_view> tokens_of(std::string_view text) {
  std::vector<std::string_view> tokens;
  while (!text.empty()) {
    const std::size_t length = token_length(text);
    if (std::isspace(static_cast<unsigned char>(text[0])) == 0) {
      tokens.push_back(text.substr(0, length));
    }
    text.remove_prefix(length);
  }
  return tokens;
}

std::vector<std::size_t> word_positions(std::string_view text, std::string_view word) {
  const auto goes_on = [text](std::size_t at) {
    return at < text.size() && is_identifier(std::string{'_', text[at]});
  };
  std::vector<std::size_t> positions;
  for (std::size_t at = 0; (at = text.find(word, at)) != std::string_view::npos; ++at) {
    if (!goes_on(at - 1) && !goes_on(at + word.size())) {
      positions.push_back(at);
    }
  }
  return positions;
}

std::set<std::string, std::less<>> identifiers_in(const std::string& text) {
  const std::string code = without_comments(text);
  std::set<std::string, std::less<>> found;
  for (const std::string_view token : tokens_of(code)) {
    if (is_identifier(token) && !found.contains(token)) {
      found.emplace(token);
    }
  }
  return found;
}

bool has_ending(std::string_view text, std::string_view ending) {
  const auto lower = [](unsigned char c) { return std::tolower(c); };
  return std::ranges::equal(text.substr(text.size() - std::min(text.size(), ending.size())), ending,
                            {}, lower, lower);
}

}  // namespace gridtune
