#include "client/ptx/syntax/declarations.hpp"

namespace gridtune::ptx {
namespace {

constexpr std::uint64_t max_variable_bytes = std::uint64_t{1} << 48U;

void read_initialiser(Lexer& lexer, std::vector<std::string_view>& mentions) {
  for (std::int64_t depth = 0; depth > 0 || (lexer.peek() != ";" && lexer.peek() != ",");) {
    const std::string_view token = lexer.take();
    depth += token == "{" || token == "(" ? 1 : (token == "}" || token == ")" ? -1 : 0);
    if (is_name(token) && token != "generic") {
      mentions.push_back(token);
    }
  }
}

std::string_view unquoted(std::string_view token) { return token.substr(1, token.size() - 2); }

}  // namespace

bool is_space_directive(std::string_view token) {
  return token.starts_with('.') && space_named(token.substr(1));
}

Variable read_variable_kind(Lexer& lexer) {
  if (!is_space_directive(lexer.peek())) {
    throw lexer.unexpected("a state space, such as .param");
  }
  Variable variable{.space = *space_named(lexer.take().substr(1))};
  std::uint64_t lanes = 1;
  while (lexer.peek().starts_with('.')) {
    const std::string_view word = lexer.take().substr(1);
    if (word == "align") {
      // After .ptr, it is the alignment of what the parameter points to.
      const auto alignment = static_cast<std::uint32_t>(lexer.take_integer());
      variable.alignment = variable.is_pointer ? variable.alignment : alignment;
    } else if (word == "attribute") {
      lexer.expect("(");
      variable.is_managed = lexer.peek() == ".managed";
      lexer.skip_through(")");
      lexer.accept(")");  // of .unified(a, b)
    } else if (word == "v2" || word == "v4" || word == "v8") {
      lanes = word[1] - '0';
    } else if (const auto type = type_named(word)) {
      variable.type = *type;
    }
    variable.is_pointer = variable.is_pointer || word == "ptr";
  }
  variable.bytes = lanes * variable.type.bits / 8;
  if (variable.space == Space::registers && lanes > 1) {
    variable.type = {};
  } else if (lanes > 1 && variable.alignment == 0) {
    variable.alignment = static_cast<std::uint32_t>(variable.bytes);
  }
  return variable;
}

void read_variable_rest(Lexer& lexer, Variable& variable, std::vector<std::string_view>& mentions) {
  while (lexer.accept("[")) {
    const std::uint64_t length = lexer.peek() == "]" ? 0 : lexer.take_integer();
    if (length != 0 && variable.bytes > max_variable_bytes / length) {
      throw lexer.error("an array is larger than any memory");
    }
    variable.bytes *= length;
    variable.is_array = true;
    lexer.expect("]");
  }
  if (lexer.accept("=")) {
    variable.is_initialised = true;
    read_initialiser(lexer, mentions);
  }
}

bool LineTable::read(Lexer& lexer) {
  if (lexer.accept(".loc")) {
    read_location(lexer);
  } else if (lexer.accept(".file")) {
    read_file(lexer);
  } else {
    return false;
  }
  return true;
}

void LineTable::end_function() {
  latest_.clear();
  current_ = none;
}

LineTable::Position LineTable::read_position(Lexer& lexer) {
  const auto file = static_cast<std::uint32_t>(lexer.take_integer());
  const auto line = static_cast<std::uint32_t>(lexer.take_integer());
  return {file, line, lexer.take_integer()};
}

/// LLVM may give the folder and the name as two strings. A time and a length may follow.
void LineTable::read_file(Lexer& lexer) {
  std::string_view& name = module_.files[static_cast<std::uint32_t>(lexer.take_integer())];
  while (lexer.peek().starts_with('"')) {
    name = unquoted(lexer.take());
  }
  while (lexer.accept(",")) {
    lexer.take();
  }
}

void LineTable::read_location(Lexer& lexer) {
  const Position position = read_position(lexer);
  SourceLine source{std::get<0>(position), std::get<1>(position)};
  while (lexer.accept(",")) {
    if (lexer.take() == "inlined_at") {
      const auto caller = latest_.find(read_position(lexer));
      source.inlined_at = caller != latest_.end() ? caller->second : none;
    } else if (lexer.take(); lexer.accept("+")) {  // function_name LABEL + OFFSET
      lexer.take();
    }
  }
  // Line 0 marks code that the compiler made up, which is best told by the line before it.
  if (source.line != 0) {
    latest_[position] = current_ = static_cast<std::uint32_t>(module_.source_lines.size());
    module_.source_lines.push_back(source);
  }
}

}  // namespace gridtune::ptx
