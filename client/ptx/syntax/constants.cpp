#include "client/ptx/syntax/constants.hpp"

#include <map>

#include "client/ptx/syntax/declarations.hpp"

namespace gridtune::ptx {
namespace {

/// Wraps as PTX does, so it is unsigned.
using Number = std::optional<std::uint64_t>;

int precedence(std::string_view token) {
  static const std::map<std::string_view, int> levels{
      {"|", 1}, {"^", 2}, {"&", 3}, {"<<", 4}, {">>", 4}, {"+", 5}, {"-", 5}, {"*", 6}, {"/", 6}};
  const auto found =
      token == "," || token == ";" || token == "]" ? levels.end() : levels.find(token);
  return found != levels.end() ? found->second : 0;
}

/// Signs are not followed, so what depends on them is sure only for numbers that are not negative.
Number apply_operator(char symbol, std::uint64_t a, std::uint64_t b) {
  const bool has_no_sign = (a | b) <= INT64_MAX;
  switch (symbol) {
    case '|':
      return a | b;
    case '^':
      return a ^ b;
    case '&':
      return a & b;
    case '<':
      return b < 64 ? Number{a << b} : std::nullopt;
    case '>':
      return has_no_sign && b < 64 ? Number{a >> b} : std::nullopt;
    case '+':
      return a + b;
    case '-':
      return a - b;
    case '*':
      return a * b;
    default:
      return has_no_sign && b != 0 ? Number{a / b} : std::nullopt;
  }
}

bool is_fraction(std::string_view token) {
  const std::size_t end = token.find_first_not_of("0123456789");
  return is_number(token) && end != std::string_view::npos &&
         (token[end] == '.' || token[end] == 'e' || token[end] == 'E');
}

Number take_expression(Lexer& lexer, int least_precedence, std::size_t depth);

Number take_unary(Lexer& lexer, std::size_t depth) {
  if (depth > max_nesting) {
    throw lexer.error("an expression is nested over {} deep", max_nesting);
  }
  if (is_number(lexer.peek())) {
    return is_fraction(lexer.peek()) ? std::nullopt : Number{lexer.take_integer()};
  }
  if (lexer.accept("(")) {
    const Number value = take_expression(lexer, 1, depth + 1);
    return lexer.accept(")") ? value : std::nullopt;
  }
  if (const std::string_view sign = lexer.peek();
      lexer.accept("-") || lexer.accept("+") || lexer.accept("~")) {
    const Number value = take_unary(lexer, depth + 1);
    return !value || sign == "+" ? value : ~*value + (sign == "-" ? 1 : 0);
  }
  return lexer.accept("WARP_SZ") ? Number{warp_size} : std::nullopt;
}

Number take_expression(Lexer& lexer, int least_precedence, std::size_t depth) {
  Number value = take_unary(lexer, depth);
  for (int level = 0; value && (level = precedence(lexer.peek())) >= least_precedence;) {
    const char symbol = lexer.take()[0];
    const Number right = take_expression(lexer, level + 1, depth);
    value = right ? apply_operator(symbol, *value, *right) : std::nullopt;
  }
  return value;
}

}  // namespace

std::optional<std::int64_t> take_constant(Lexer& lexer) {
  const Number value = take_expression(lexer, 1, 0);
  return value ? std::optional{static_cast<std::int64_t>(*value)} : std::nullopt;
}

std::string_view take_fraction(Lexer& lexer) {
  const char* const start = lexer.peek().data();
  Lexer ahead = lexer;
  if (ahead.accept("-"); !is_fraction(ahead.peek())) {
    return {};
  }
  // The sign of an exponent is a token of its own.
  if (const char last = ahead.take().back(); last == 'e' || last == 'E') {
    ahead.take();
    ahead.take();
  }
  lexer = ahead;
  return {start, lexer.taken_end()};
}

}  // namespace gridtune::ptx
