#include "client/ptx/syntax/lexer.hpp"

#include <algorithm>
#include <array>
#include <charconv>

#include "client/model/text.hpp"

namespace gridtune::ptx {
namespace {

constexpr std::array<bool, 256> word_characters = [] {
  std::array<bool, 256> table{};
  for (int c = 0; c < 128; ++c) {
    table.at(c) = (c >= '0' && c <= '9') || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') ||
                  c == '_' || c == '$' || c == '%' || c == '.';
  }
  return table;
}();

bool is_word_character(char c) { return word_characters[static_cast<unsigned char>(c)]; }

std::size_t string_length(std::string_view text) {
  std::size_t length = 1;
  while (length < text.size() && text[length] != '"' && text[length] != '\n') {
    length += text[length] == '\\' ? 2 : 1;
  }
  return std::min(length + 1, text.size());
}

/// A word may have "::" in it, as "ld.shared::cta.u32" has.
std::size_t token_length(std::string_view text) {
  if (text[0] == '"') {
    return string_length(text);
  }
  if (!is_word_character(text[0])) {
    return text.starts_with("<<") || text.starts_with(">>") ? 2 : 1;
  }
  const char separator = text[0] == '.' ? '.' : ' ';
  for (std::size_t length = 1;; length += 2) {
    while (length < text.size() && is_word_character(text[length]) && text[length] != separator) {
      ++length;
    }
    if (!text.substr(length).starts_with("::")) {
      return length;
    }
  }
}

}  // namespace

bool is_number(std::string_view token) {
  return !token.empty() && token[0] >= '0' && token[0] <= '9';
}

bool is_name(std::string_view token) {
  return !token.empty() && is_word_character(token[0]) && token[0] != '.' && !is_number(token);
}

std::string_view Lexer::take() {
  const std::string_view token = token_;
  if (token.empty()) {
    throw unexpected("the rest of a statement");
  }
  taken_end_ = token.data() + token.size();
  advance();
  return token;
}

bool Lexer::accept(std::string_view token) { return token_ == token && !take().empty(); }

void Lexer::expect(std::string_view token) {
  if (!accept(token)) {
    throw unexpected(fmt::format("\"{}\"", token));
  }
}

std::string_view Lexer::take_name() {
  if (!is_name(token_)) {
    throw unexpected("a name");
  }
  return take();
}

std::uint64_t Lexer::take_integer() {
  std::string_view digits = token_.substr(0, token_.size() - (token_.ends_with('U') ? 1 : 0));
  int base = digits.starts_with('0') ? 8 : 10;
  if (base == 8 && digits.size() > 2 && !is_number(digits.substr(1))) {
    // The bits of a float, as in 0f3F800000, are hexadecimal too.
    base = digits[1] == 'b' || digits[1] == 'B' ? 2 : 16;
    digits.remove_prefix(2);
  }
  std::uint64_t value = 0;
  const char* const end = digits.data() + digits.size();
  if (const auto read = std::from_chars(std::to_address(digits.begin()), end, value, base);
      read.ec != std::errc{} || read.ptr != end) {
    throw unexpected("an integer");
  }
  take();
  return value;
}

void Lexer::skip_through(std::string_view end) {
  while (take() != end) {
  }
}

Error Lexer::unexpected(std::string_view expected) const {
  constexpr std::size_t longest_quote = 40;
  return token_.empty() ? error("it is cut short, before {}", expected)
                        : error("expected {}, not \"{}\"", expected,
                                printable(token_.substr(0, longest_quote)));
}

void Lexer::advance() {
  skip_space();
  token_ = rest_.substr(0, rest_.empty() ? 0 : token_length(rest_));
  rest_.remove_prefix(token_.size());
}

/// NVRTC's text, and that in a fat binary, ends with zeros. A preprocessor leaves lines with a #.
void Lexer::skip_space() {
  while (!rest_.empty()) {
    std::size_t length = 1;
    if (rest_.starts_with("//") || rest_[0] == '#') {
      length = std::min(rest_.find('\n'), rest_.size());
    } else if (rest_.starts_with("/*")) {
      length = std::min(rest_.find("*/", 2), rest_.size() - 2) + 2;
      line_ += static_cast<std::uint32_t>(std::ranges::count(rest_.substr(0, length), '\n'));
    } else if (static_cast<unsigned char>(rest_[0]) > ' ') {
      return;
    } else if (rest_[0] == '\n') {
      ++line_;
    }
    rest_.remove_prefix(length);
  }
}

}  // namespace gridtune::ptx
