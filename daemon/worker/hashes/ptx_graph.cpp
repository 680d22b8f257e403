#include "ptx_graph.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <span>
#include <unordered_map>

#include "error.hpp"

namespace gridtune::worker {
namespace {

using Tokens = std::span<const std::string_view>;

bool is_digit(char c) { return std::isdigit(static_cast<unsigned char>(c)) != 0; }

bool is_word_character(char c) {
  return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_' || c == '$' || c == '%' ||
         c == '.';
}

/// Neither a directive, a number, a register nor punctuation. Opcodes look like names.
bool is_name(std::string_view token) {
  return is_word_character(token[0]) && token[0] != '.' && token[0] != '%' && !is_digit(token[0]);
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

/// A whole opcode, such as "ld.shared::cta.u32", is one token.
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

std::vector<std::string_view> tokens_of(std::string_view text) {
  std::vector<std::string_view> tokens;
  while (!text.empty()) {
    const std::size_t ignored = ignored_length(text);
    text.remove_prefix(ignored != 0
                           ? ignored
                           : tokens.emplace_back(text.substr(0, token_length(text))).size());
  }
  return tokens;
}

/// A statement at the module's level.
struct Statement {
  Tokens tokens;
  const std::string_view* name = nullptr;  ///< among `tokens`, if it declares just one thing
  bool is_function = false;
  bool has_body = false;

  [[nodiscard]] bool is_marked(std::string_view directive) const {
    return std::find(tokens.data(), name, directive) != name;
  }
};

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

/// The labels, parameters and variables that a function declares, numbered in that order. nvcc
/// names them after the function, or after its position in the module.
std::unordered_map<std::string_view, std::size_t> local_names(Tokens tokens) {
  constexpr std::array<std::string_view, 5> spaces{".param", ".shared", ".local", ".global",
                                                   ".const"};
  std::unordered_map<std::string_view, std::size_t> numbers;
  bool declaring = false;
  for (std::size_t i = 0; i < tokens.size(); ++i) {
    const std::string_view token = tokens[i];
    if (is_name(token) && (declaring || (i + 1 < tokens.size() && tokens[i + 1] == ":"))) {
      numbers.try_emplace(token, numbers.size());
    }
    declaring = std::ranges::count(spaces, token) != 0 ||
                (declaring && (token[0] == '.' || is_digit(token[0])));
  }
  return numbers;
}

class PtxReader {
 public:
  PtxReader(CodeGraph& graph, CodeNode& module) : graph_(graph), module_(module) {}

  void read(Tokens tokens) {
    if (tokens.empty() || tokens.front() != ".version") {
      throw Error("the PTX does not begin with .version");
    }
    std::vector<Statement> statements;
    for (tokens = add_header(tokens); !tokens.empty();) {
      const Statement statement = first_statement(tokens);
      tokens = tokens.subspan(statement.tokens.size());
      if (statement.tokens[0] != ".section" || !statement.tokens[1].starts_with(".debug")) {
        declare(statements.emplace_back(statement));
      }
    }
    for (const Statement& statement : statements) {
      if (statement.name == nullptr) {
        add_tokens(module_, statement);
        continue;
      }
      // Whether a function is also declared ahead of its body depends on its neighbours.
      const Symbol& symbol = symbols_.at(*statement.name);
      if (statement.has_body || !symbol.has_body) {
        add_tokens(*symbol.node, statement);
        add_linkage(*symbol.node, statement);
      }
    }
  }

 private:
  struct Symbol {
    CodeNode* node = nullptr;
    bool is_device_function = false;
    bool has_body = false;
  };

  /// These directives have no semicolon.
  Tokens add_header(Tokens tokens) {
    constexpr std::array<std::string_view, 4> leads{".version", ".target", ",", ".address_size"};
    for (; tokens.size() >= 2 && std::ranges::count(leads, tokens[0]) != 0;
         tokens = tokens.subspan(2)) {
      module_.digest.add(tokens[0], tokens[1]);
    }
    return tokens;
  }

  void declare(const Statement& statement) {
    if (statement.name == nullptr) {
      return;
    }
    Symbol& symbol = symbols_[*statement.name];
    if (symbol.node == nullptr) {
      symbol.node = &graph_.add_node();
      symbol.node->uses.push_back(&module_);
    }
    symbol.is_device_function = statement.is_marked(".func");
    symbol.has_body = symbol.has_body || statement.has_body;
  }

  void add_linkage(CodeNode& node, const Statement& statement) {
    const std::string_view name = *statement.name;
    if (statement.is_marked(".extern")) {
      node.uses.push_back(&graph_.linked(name));
      return;
    }
    if (statement.is_marked(".entry")) {
      graph_.add_kernel(name, node);
    } else if (!statement.is_function) {
      node.digest.add(source_name(name));  // The host fills a variable by its name.
    }
    if (statement.is_marked(".visible") || statement.is_marked(".weak") ||
        statement.is_marked(".common")) {
      graph_.linked(name).uses.push_back(&node);
    }
  }

  void add_tokens(CodeNode& node, const Statement& statement) {
    const auto locals = local_names(statement.is_function ? statement.tokens : Tokens{});
    bool in_call = false;
    for (const std::string_view& token : statement.tokens) {
      if (&token == statement.name) {
        continue;
      }
      in_call = token == "call" || token.starts_with("call.") || (in_call && token != ";");
      if (token == ".callprototype") {
        node.uses.push_back(&graph_.indirect_targets());
      }
      // A vector's component, as in "offset.x", is one token with its variable.
      const bool is_component = token.size() > 2 && token[token.size() - 2] == '.';
      const std::string_view name = token.substr(0, token.size() - (is_component ? 2 : 0));
      if (const auto symbol = symbols_.find(name); symbol != symbols_.end()) {
        node.digest.add("symbol", token.substr(name.size()));
        node.uses.push_back(symbol->second.node);
        if (symbol->second.is_device_function && !in_call) {
          graph_.indirect_targets().uses.push_back(symbol->second.node);
        }
      } else if (const auto local = locals.find(token); local != locals.end()) {
        node.digest.add("local", local->second);
      } else {
        node.digest.add("token", token);
      }
    }
  }

  CodeGraph& graph_;
  CodeNode& module_;
  std::unordered_map<std::string_view, Symbol> symbols_;
};

}  // namespace

void add_ptx(CodeGraph& graph, CodeNode& module, std::string_view ptx) {
  PtxReader{graph, module}.read(tokens_of(ptx));
}

}  // namespace gridtune::worker
