#include "daemon/worker/kernels/hashes/ptx_module.hpp"

#include <array>
#include <cctype>

#include "client/model/error.hpp"

namespace gridtune::worker {
namespace {

bool is_word_character(char c) {
  return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_' || c == '$' || c == '%' ||
         c == '.';
}

std::size_t length_through(std::string_view text, std::string_view end, std::size_t from) {
  const std::size_t at = text.find(end, from);
  return at == std::string_view::npos ? text.size() : at + end.size();
}

/// Of the white space, comment or line information that `text` starts with, if any.
std::size_t ignored_length(std::string_view text) {
  if (text.starts_with("/*")) {
    return length_through(text, "*/", 2);
  }
  if (text.starts_with("//") || text.starts_with(".file ") || text.starts_with(".file\t")) {
    return length_through(text, "\n", 0);
  }
  if (text.starts_with(".loc ") || text.starts_with(".loc\t")) {
    // Inline assembly might go on in the same line.
    const std::size_t end = text.find_first_of("\n;{}");
    return end != std::string_view::npos && text[end] == '\n' ? end : 0;
  }
  return std::isspace(static_cast<unsigned char>(text[0])) != 0 ? 1 : 0;
}

/// An opcode may have "::" in it, as "ld.shared::cta.u32" has.
std::size_t token_length(std::string_view text) {
  if (text[0] == '"') {
    return length_through(text, "\"", 1);
  }
  std::size_t length = 0;
  while (length < text.size() &&
         (is_word_character(text[length]) || text.substr(length).starts_with("::"))) {
    length += text[length] == ':' ? 2 : 1;
  }
  return std::max<std::size_t>(length, 1);
}

/// The first of `tokens`. It ends with a semicolon, or with the body of a function or a section.
Statement first_statement(Tokens tokens) {
  Statement statement;
  bool is_list = false;
  bool is_initialised = false;
  std::ptrdiff_t depth = 0;
  for (const std::string_view& token : tokens) {
    if (token == "{" || token == "(") {
      ++depth;
    } else if (token == "}" || token == ")") {
      --depth;
    }
    if (depth != 0) {
      continue;
    }
    statement.has_body = token == "}" && !is_initialised;
    if (token == ";" || statement.has_body) {
      statement.tokens = {tokens.data(), &token + 1};
      statement.name = is_list && !statement.is_function ? nullptr : statement.name;
      return statement;
    }
    statement.is_function = statement.is_function || token == ".entry" || token == ".func";
    is_list = is_list || token == ",";
    is_initialised = is_initialised || token == "=";
    if (statement.name == nullptr && is_name(token)) {
      statement.name = &token;
    }
  }
  throw Error("the PTX ends within a statement");
}

std::vector<std::string_view> tokens_of(std::string_view text) {
  std::vector<std::string_view> tokens;
  while (!text.empty()) {
    const std::size_t ignored = ignored_length(text);
    text.remove_prefix(
        ignored != 0 ? ignored : tokens.emplace_back(text.substr(0, token_length(text))).size());
  }
  return tokens;
}

}  // namespace

bool is_number(std::string_view token) {
  return std::isdigit(static_cast<unsigned char>(token[0])) != 0;
}

bool is_name(std::string_view token) {
  return is_word_character(token[0]) && token[0] != '.' && token[0] != '%' && !is_number(token);
}

PtxModule::PtxModule(std::string_view text) : tokens_(tokens_of(text)) {
  if (tokens_.empty() || tokens_.front() != ".version") {
    throw Error("the PTX does not begin with .version");
  }
  // These directives have no semicolon.
  constexpr std::array<std::string_view, 4> leads{".version", ".target", ",", ".address_size"};
  Tokens rest = tokens_;
  while (rest.size() >= 2 && std::ranges::count(leads, rest[0]) != 0) {
    rest = rest.subspan(2);
  }
  header_ = {tokens_.data(), rest.data()};
  while (!rest.empty()) {
    const Statement statement = first_statement(rest);
    rest = rest.subspan(statement.tokens.size());
    if (statement.tokens[0] != ".section" || !statement.tokens[1].starts_with(".debug")) {
      statements_.push_back(statement);
    }
  }
}

}  // namespace gridtune::worker
