#include "daemon/worker/kernels/hashes/ptx_variables.hpp"

#include <cctype>
#include <set>
#include <unordered_map>

#include "daemon/worker/kernels/hashes/code_graph.hpp"
#include "daemon/worker/kernels/hashes/ptx_module.hpp"

namespace gridtune::worker {
namespace {

using Names = std::set<std::string_view>;
using Edges = std::unordered_map<std::string_view, std::vector<std::string_view>>;

/// A search of the text that spares most modules the parsing. It may say yes wrongly.
bool may_have_uninitialised_variable(std::string_view ptx) {
  for (const std::string_view space : {".const", ".global"}) {
    for (std::size_t at = 1; (at = ptx.find(space, at)) != std::string_view::npos; ++at) {
      if (std::isalnum(static_cast<unsigned char>(ptx[at - 1])) != 0) {
        continue;  // a part of an opcode
      }
      at = ptx.find_first_of("=;", at);
      if (at == std::string_view::npos || ptx[at] == ';') {
        return true;
      }
    }
  }
  return false;
}

/// The names in `starts`, and all that the edges lead to from them.
Names reachable(const Edges& edges, std::vector<std::string_view> starts) {
  Names found;
  while (!starts.empty()) {
    const std::string_view name = starts.back();
    starts.pop_back();
    if (const auto next = edges.find(name); found.insert(name).second && next != edges.end()) {
      starts.insert(starts.end(), next->second.begin(), next->second.end());
    }
  }
  return found;
}

/// "x" of "x.y", and "ld" of "ld.global.u32".
std::string_view stem(std::string_view token) { return token.substr(0, token.find('.')); }

bool is_operand(std::string_view token) { return is_name(token) || token[0] == '%'; }

bool is_among(std::string_view token, std::initializer_list<std::string_view> words) {
  return std::ranges::find(words, token) != words.end();
}

/// Follows addresses through the registers of one function, in any order of its instructions. An
/// address escapes if it reaches anything but a load, a comparison or address arithmetic.
class FunctionReader {
 public:
  explicit FunctionReader(const Statement& function) {
    const auto body = std::ranges::find(function.tokens, "{");
    for (const std::string_view token : Tokens{function.tokens.begin(), body}) {
      if (is_operand(token) && token != *function.name) {
        scopes_.back().insert(token);
        escapes_.push_back(token);  // A result may be returned in a register.
      }
    }
    for (Tokens rest{body, function.tokens.end()}; !rest.empty();) {
      rest = rest.subspan(read_next(rest));
    }
  }

  /// What it names outside its own scopes.
  [[nodiscard]] const Names& symbols() const { return symbols_; }
  [[nodiscard]] Names escaping() const { return reachable(sources_, escapes_); }

 private:
  /// Returns the number of tokens that it has read.
  std::size_t read_next(Tokens rest) {
    if (rest[0] == "{") {
      scopes_.emplace_back();
      return 1;
    }
    if (rest[0] == "}") {
      scopes_.resize(std::max<std::size_t>(scopes_.size() - 1, 1));
      return 1;
    }
    if (rest.size() > 2 && (rest[0] == "@" || rest[1] == ":")) {
      return rest[1] == "!" ? 3 : 2;  // a predicate or a label
    }
    const Tokens instruction{rest.begin(), std::ranges::find(rest, ";")};
    if (rest[0].starts_with('.')) {
      read_declaration(instruction);
    } else if (!instruction.empty() && stem(rest[0]) != "bra") {
      read_instruction(stem(rest[0]), instruction.subspan(1));
    }
    return std::min(instruction.size() + 1, rest.size());
  }

  /// Inline assembly declares registers with such names as "c", which hide a variable's.
  void read_declaration(Tokens tokens) {
    const auto initialiser = std::ranges::find(tokens, "=");
    std::copy_if(tokens.begin(), initialiser, std::inserter(scopes_.back(), scopes_.back().end()),
                 is_name);
    std::copy_if(initialiser, tokens.end(), std::back_inserter(escapes_), is_name);
  }

  void read_instruction(std::string_view opcode, Tokens operands) {
    const bool only_reads = is_among(opcode, {"ld", "ldu", "prefetch", "prefetchu", "setp"});
    const bool computes =
        is_among(opcode, {"mov", "cvta", "cvt", "add", "sub", "mad", "selp", "and", "or"}) &&
        operands.size() > 1 && operands[1] == ",";
    for (const std::string_view token : operands) {
      if (!is_operand(token)) {
        continue;
      }
      const std::string_view name = stem(token);
      if (is_name(name) &&
          std::ranges::none_of(scopes_, [&](const Names& scope) { return scope.contains(name); })) {
        symbols_.insert(name);
      }
      if (computes) {
        sources_[stem(operands[0])].push_back(name);
      } else if (!only_reads) {
        escapes_.push_back(name);
      }
    }
  }

  std::vector<Names> scopes_{1};
  Names symbols_;
  Edges sources_;  ///< from a register to what it is computed from
  std::vector<std::string_view> escapes_;
};

/// Leaves out what the host does not fill through a symbol: managed memory, textures, a function's
/// static variables, the compiler's own data, and objects of empty classes, which have one byte.
bool is_plain_uninitialised_variable(const Statement& statement) {
  const std::string_view name = *statement.name;
  const Tokens rest{statement.name + 1, statement.tokens.data() + statement.tokens.size()};
  const bool is_empty_object = statement.is_marked(".b8") && rest.size() == 4 && rest[1] == "1";
  return (statement.is_marked(".const") || statement.is_marked(".global")) &&
         std::ranges::none_of(statement.tokens,
                              [](std::string_view token) {
                                return is_among(token, {"=", ".extern", ".managed", ".texref",
                                                        ".surfref", ".samplerref"});
                              }) &&
         !is_empty_object && !name.starts_with("_ZZ") && name.find('$') == std::string_view::npos &&
         !source_name(name).empty();
}

/// Relocatable code gives its static symbols unique names, so linked modules share one table.
class Program {
 public:
  explicit Program(OtherCode other_code) : other_code_(other_code) {}

  void add(const Statement& statement) {
    if (statement.is_function && statement.has_body && statement.name != nullptr) {
      add_function(statement);
      return;
    }
    // An initialiser may hold a variable's address.
    std::copy_if(std::ranges::find(statement.tokens, "="), statement.tokens.end(),
                 std::inserter(writable_, writable_.end()), is_name);
    if (!statement.is_function && statement.name != nullptr &&
        is_plain_uninitialised_variable(statement)) {
      is_constant_[*statement.name] = statement.is_marked(".const");
      if (other_code_ == OtherCode::linked && statement.tokens[0] != ".global") {
        writable_.insert(*statement.name);
      }
    }
  }

  [[nodiscard]] VariablesByKernel variables() const {
    VariablesByKernel found;
    for (const auto& [variable, is_constant] : is_constant_) {
      if (!is_constant && writable_.contains(variable)) {
        continue;
      }
      for (const std::string_view user : reachable(users_, {variable})) {
        if (kernels_.contains(user)) {
          found[std::string{user}].push_back({std::string{variable}, is_constant});
        }
      }
    }
    return found;
  }

 private:
  void add_function(const Statement& function) {
    const FunctionReader reader{function};
    writable_.merge(reader.escaping());
    for (const std::string_view symbol : reader.symbols()) {
      users_[symbol].push_back(*function.name);
    }
    if (function.is_marked(".entry")) {
      kernels_.insert(*function.name);
    }
  }

  OtherCode other_code_;
  std::map<std::string_view, bool> is_constant_;  ///< of each variable with no initialiser
  Names writable_;
  Names kernels_;
  Edges users_;  ///< from a symbol to the functions that name it
};

}  // namespace

VariablesByKernel variables_in_ptx(std::span<const std::string> modules, OtherCode other_code) {
  if (std::ranges::none_of(modules, may_have_uninitialised_variable)) {
    return {};
  }
  Program program{other_code};
  for (const std::string& text : modules) {
    // NVRTC's text ends with a zero.
    const PtxModule module{std::string_view{text}.substr(0, text.find('\0'))};
    for (const Statement& statement : module.statements()) {
      program.add(statement);
    }
  }
  return program.variables();
}

}  // namespace gridtune::worker
