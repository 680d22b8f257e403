#include "client/ptx/syntax/body_reader.hpp"

#include <algorithm>
#include <charconv>
#include <ranges>

#include "client/ptx/syntax/constants.hpp"

namespace gridtune::ptx {
namespace {

bool ends_an_operand(std::string_view token) {
  return token.size() == 1 && std::string_view{",;]})|"}.find(token[0]) != std::string_view::npos;
}

void skip_operand(Lexer& lexer) {
  std::size_t depth = 0;
  do {
    const std::string_view token = lexer.take();
    if (token == ";") {
      throw lexer.error("an operand is not complete");
    }
    depth += token == "(" || token == "[" ? 1 : 0;
    depth -= depth > 0 && (token == ")" || token == "]") ? 1 : 0;
  } while (depth > 0 || !ends_an_operand(lexer.peek()));
}

/// The flag that says whether an operand stands within brackets of this kind.
bool& enclosure_of(Operand& operand, char bracket) {
  if (bracket == '[' || bracket == ']') {
    return operand.is_address;
  }
  return bracket == '{' || bracket == '}' ? operand.is_in_vector : operand.is_in_list;
}

class BodyReader {
 public:
  BodyReader(Lexer& lexer, LineTable& lines, Function& function)
      : lexer_(lexer), lines_(lines), function_(function), scopes_(1) {
    for (std::uint32_t i = 0; i < function.variables.size(); ++i) {
      scopes_.back().variables[function.variables[i].name] = i;
    }
  }

  void read() {
    do {
      if (lexer_.accept("{")) {
        open_scope();
      } else if (lexer_.accept("}")) {
        close_scope();
      } else if (lexer_.peek().starts_with('.')) {
        read_directive();
      } else if (!lexer_.accept(";")) {
        read_label_or_instruction();
      }
    } while (scopes_.size() > 1);
  }

 private:
  struct Scope {
    std::unordered_map<std::string_view, std::uint32_t> variables;
    /// Declarations such as %r<100>. Each register becomes a variable when it is first used.
    std::unordered_map<std::string_view, std::pair<Variable, std::uint64_t>> numbered;
    std::unordered_map<std::string_view, std::uint32_t> labels;
    std::vector<std::uint32_t> unresolved;  ///< operands that may name a label that comes later
  };

  void open_scope() {
    if (scopes_.size() > max_nesting) {
      throw lexer_.error("braces are nested over {} deep", max_nesting);
    }
    scopes_.emplace_back();
  }

  void close_scope() {
    const Scope scope = std::move(scopes_.back());
    scopes_.pop_back();
    for (const std::uint32_t index : scope.unresolved) {
      Operand& operand = function_.operands[index];
      if (const auto label = scope.labels.find(operand.text); label != scope.labels.end()) {
        operand.kind = Operand::Kind::label;
        operand.index = label->second;
      } else {
        scopes_.back().unresolved.push_back(index);
      }
    }
  }

  void read_directive() {
    if (lines_.read(lexer_)) {
      function_.place.source = std::min(function_.place.source, lines_.current());
    } else if (lexer_.accept(".extern") || is_space_directive(lexer_.peek())) {
      read_variables();
    } else {
      if (lexer_.accept(".pragma") && lexer_.peek() == "\"nounroll\"" &&
          !function_.labels.empty() &&
          function_.labels.back().instruction == function_.instructions.size()) {
        function_.labels.back().is_not_unrolled = true;
      }
      lexer_.skip_through(";");  // also of .callprototype and .calltargets
    }
  }

  void read_variables() {
    const Variable kind = read_variable_kind(lexer_);
    do {
      Variable variable = kind;
      variable.name = lexer_.take_name();
      if (lexer_.accept("<")) {
        scopes_.back().numbered[variable.name] = {kind, lexer_.take_integer()};
        lexer_.expect(">");
      } else {
        std::vector<std::string_view> mentions;
        read_variable_rest(lexer_, variable, mentions);
        for (const std::string_view name : mentions) {
          add_operand({.text = name, .kind = Operand::Kind::symbol});
        }
        declare(scopes_.back(), variable);
      }
    } while (lexer_.accept(","));
    lexer_.expect(";");
  }

  std::uint32_t declare(Scope& scope, const Variable& variable) {
    function_.variables.push_back(variable);
    return scope.variables[variable.name] =
               static_cast<std::uint32_t>(function_.variables.size() - 1);
  }

  std::uint32_t find_variable(std::string_view name) {
    const std::string_view stem = name.substr(0, name.find_last_not_of("0123456789") + 1);
    for (auto& scope : scopes_ | std::views::reverse) {
      if (const auto found = scope.variables.find(name); found != scope.variables.end()) {
        return found->second;
      }
      std::uint64_t number = 0;
      if (const auto found = scope.numbered.find(stem);
          found != scope.numbered.end() &&
          (name.size() == stem.size() + 1 || !name.substr(stem.size()).starts_with('0')) &&
          std::from_chars(name.data() + stem.size(), name.data() + name.size(), number).ec ==
              std::errc{} &&
          number < found->second.second) {
        Variable variable = found->second.first;
        variable.name = name;
        return declare(scope, variable);
      }
    }
    return none;
  }

  void read_label_or_instruction() {
    Instruction instruction{.place = {lexer_.line(), lines_.current()}};
    if (lexer_.accept("@")) {
      instruction.is_guard_negated = lexer_.accept("!");
      if (instruction.guard = find_variable(lexer_.peek()); instruction.guard == none) {
        throw lexer_.unexpected("a predicate that is declared");
      }
      lexer_.take();
    }
    instruction.opcode = lexer_.take_name();
    if (instruction.guard == none && lexer_.accept(":")) {
      read_label(instruction.opcode);
      return;
    }
    while (lexer_.peek().starts_with('.')) {  // modifiers after a space
      lexer_.take();
      instruction.opcode = {std::to_address(instruction.opcode.begin()), lexer_.taken_end()};
    }
    instruction.first_operand = operand_count();
    read_operands(instruction.name() == "call");
    instruction.operand_count = operand_count() - instruction.first_operand;
    function_.instructions.push_back(instruction);
  }

  void read_label(std::string_view name) {
    Label label{static_cast<std::uint32_t>(function_.instructions.size())};
    if (lexer_.accept(".branchtargets")) {
      do {
        label.targets.push_back(operand_count());
        add_operand({.text = lexer_.take_name(), .kind = Operand::Kind::symbol});
      } while (lexer_.accept(","));
    }
    scopes_.back().labels[name] = static_cast<std::uint32_t>(function_.labels.size());
    function_.labels.push_back(std::move(label));
  }

  /// Only a call has lists in parentheses. Elsewhere they enclose constants.
  void read_operands(bool is_call) {
    Operand next;
    for (std::int64_t depth = 0; !lexer_.accept(";");) {
      const char first = lexer_.peek().empty() ? '\0' : lexer_.peek()[0];
      if (first == '[' || first == '{' || (is_call && first == '(')) {
        ++depth;
        enclosure_of(next, first) = true;
      } else if (depth > 0 && (first == ']' || first == '}' || first == ')')) {
        --depth;
        enclosure_of(next, first) = false;
      } else if (first == ',') {
        next.position += depth == 0 && next.position < UINT8_MAX ? 1 : 0;
      } else if (first != '|' && lexer_.peek() != ".unified") {
        read_operand(next);
        continue;
      }
      next.follows_bar = first == '|';
      lexer_.take();
    }
  }

  /// An operand that is legal but not known here spoils only its own kernel's proof.
  void read_operand(Operand operand) {
    const Lexer start = lexer_;
    operand.is_negated = lexer_.accept("!");
    if (!read_known(operand) || !ends_an_operand(lexer_.peek())) {
      lexer_ = start;
      operand.kind = Operand::Kind::unknown;
      skip_operand(lexer_);
    }
    if (operand.kind == Operand::Kind::unknown || operand.kind == Operand::Kind::integer) {
      operand.text = {start.peek().begin(), lexer_.taken_end()};
    }
    add_operand(operand);
  }

  bool read_known(Operand& operand) {
    if (is_name(lexer_.peek()) && lexer_.peek() != "WARP_SZ") {
      operand.text = lexer_.take();
      const std::string_view whole = operand.text.substr(0, operand.text.find('.'));
      operand.index = find_variable(whole);
      operand.kind = operand.index != none ? Operand::Kind::variable : Operand::Kind::symbol;
      operand.is_part = whole != operand.text;
      if (lexer_.peek() != "+" && lexer_.peek() != "-") {
        return true;
      }
    } else if (operand.text = take_fraction(lexer_); !operand.text.empty()) {
      operand.kind = Operand::Kind::real;
      return true;
    }
    const std::optional<std::int64_t> number = take_constant(lexer_);
    operand.number = number.value_or(0);
    return number.has_value();
  }

  void add_operand(const Operand& operand) {
    if (operand.kind == Operand::Kind::symbol) {
      scopes_.back().unresolved.push_back(operand_count());
    }
    function_.operands.push_back(operand);
  }

  [[nodiscard]] std::uint32_t operand_count() const {
    return static_cast<std::uint32_t>(function_.operands.size());
  }

  Lexer& lexer_;
  LineTable& lines_;
  Function& function_;
  std::vector<Scope> scopes_;  // The first has the parameters.
};

}  // namespace

void read_body(Lexer& lexer, LineTable& lines, Function& function) {
  BodyReader{lexer, lines, function}.read();
  function.has_body = true;
  lines.end_function();
}

}  // namespace gridtune::ptx
