// Splits PTX into tokens.
#pragma once

#include <cstdint>
#include <string_view>

#include "client/model/error.hpp"

namespace gridtune::ptx {

/// An identifier, a register or a whole opcode, such as "ld.global.u32".
bool is_name(std::string_view token);
bool is_number(std::string_view token);

/// Reads one token ahead, and skips comments. Each directive is a token, even in ".reg.b32".
class Lexer {
 public:
  explicit Lexer(std::string_view text) : rest_(text) { advance(); }

  /// The next token. It is empty at the end of the text.
  [[nodiscard]] std::string_view peek() const { return token_; }
  [[nodiscard]] std::uint32_t line() const { return line_; }
  /// Where the token that was last taken ends.
  [[nodiscard]] const char* taken_end() const { return taken_end_; }

  /// Throws at the end of the text.
  std::string_view take();
  /// Takes the next token if it is this one.
  bool accept(std::string_view token);
  void expect(std::string_view token);
  std::string_view take_name();
  std::uint64_t take_integer();
  /// Takes tokens up to and including `end`.
  void skip_through(std::string_view end);

  /// An error that says what should have come in place of the next token.
  [[nodiscard]] Error unexpected(std::string_view expected) const;

  template <class... Args>
  [[nodiscard]] Error error(fmt::format_string<Args...> format, Args&&... args) const {
    return Error("line {} of the PTX: {}", line_, fmt::format(format, std::forward<Args>(args)...));
  }

 private:
  void advance();
  void skip_space();

  std::string_view rest_;
  std::string_view token_;
  const char* taken_end_ = nullptr;
  std::uint32_t line_ = 1;
};

}  // namespace gridtune::ptx
