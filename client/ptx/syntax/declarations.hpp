// The directives that both a module and a function's body may have.
#pragma once

#include <tuple>

#include "client/ptx/syntax/lexer.hpp"
#include "client/ptx/syntax/module.hpp"

namespace gridtune::ptx {

/// Compilers nest braces and parentheses a few deep. The limit keeps lookups and the stack small.
inline constexpr std::size_t max_nesting = 64;

/// Whether a declaration of variables begins with this token.
bool is_space_directive(std::string_view token);
/// Reads a variable's space, attributes and type, up to its name.
Variable read_variable_kind(Lexer& lexer);
/// Reads what follows the name: an array's lengths, and an initialiser, whose names it adds to
/// `mentions`.
void read_variable_rest(Lexer& lexer, Variable& variable, std::vector<std::string_view>& mentions);

/// Reads .file and .loc directives into a module.
class LineTable {
 public:
  explicit LineTable(Module& module) : module_(module) {}

  /// Returns false, and takes nothing, if the next token is neither.
  bool read(Lexer& lexer);
  /// Of the last .loc, in `Module::source_lines`.
  [[nodiscard]] std::uint32_t current() const { return current_; }
  void end_function();

 private:
  using Position = std::tuple<std::uint32_t, std::uint32_t, std::uint64_t>;

  static Position read_position(Lexer& lexer);
  void read_file(Lexer& lexer);
  void read_location(Lexer& lexer);

  Module& module_;
  std::map<Position, std::uint32_t> latest_;
  std::uint32_t current_ = none;
};

}  // namespace gridtune::ptx
