#include "client/ptx/syntax/body_reader.hpp"

#include <algorithm>
#include <charconv>

namespace gridtune::ptx {
namespace {

/// Evaluates the integer expressions that inline assembly has in place of a number, as C would.
class ConstantReader {
 public:
  explicit ConstantReader(Lexer& lexer) : lexer_(lexer) {}

  std::int64_t read(int least_precedence = 1) {
    std::int64_t value = read_unary();
    for (int level = 0; (level = precedence(lexer_.peek())) >= least_precedence;) {
      const char symbol = lexer_.take()[0];
      value = apply(symbol, value, read(level + 1));
    }
    return value;
  }

 private:
  static int precedence(std::string_view token) {
    static const std::map<std::string_view, int> levels{
        {"|", 1}, {"^", 2}, {"&", 3}, {"<<", 4}, {">>", 4}, {"+", 5}, {"-", 5}, {"*", 6}, {"/", 6}};
    if (token == "," || token == ";" || token == "]") {
      return 0;
    }
    const auto found = levels.find(token);
    return found != levels.end() ? found->second : 0;
  }

  [[nodiscard]] std::int64_t apply(char symbol, std::int64_t left, std::int64_t right) const {
    const auto a = static_cast<std::uint64_t>(left);
    const auto b = static_cast<std::uint64_t>(right);
    switch (symbol) {
      case '|':
        return left | right;
      case '^':
        return left ^ right;
      case '&':
        return left & right;
      case '<':
        return static_cast<std::int64_t>(a << (b % 64));
      case '>':
        return left >> (b % 64);
      case '+':
        return static_cast<std::int64_t>(a + b);
      case '-':
        return static_cast<std::int64_t>(a - b);
      case '*':
        return static_cast<std::int64_t>(a * b);
      default:
        if (right == 0) {
          throw lexer_.error("a constant is divided by zero");
        }
        return right == -1 ? apply('-', 0, left) : left / right;
    }
  }

  std::int64_t read_unary() {
    if (is_number(lexer_.peek())) {
      return static_cast<std::int64_t>(lexer_.take_integer());
    }
    if (++depth_ > max_nesting) {
      throw lexer_.error("an expression is nested over {} deep", max_nesting);
    }
    std::int64_t value = warp_size;
    if (lexer_.accept("(")) {
      value = read();
      lexer_.expect(")");
    } else if (lexer_.accept("-")) {
      value = apply('-', 0, read_unary());
    } else if (lexer_.accept("+")) {
      value = read_unary();
    } else if (lexer_.accept("~")) {
      value = ~read_unary();
    } else if (!lexer_.accept("WARP_SZ")) {
      throw lexer_.unexpected("an operand");
    }
    --depth_;
    return value;
  }

  Lexer& lexer_;
  std::size_t depth_ = 0;
};

bool is_decimal_fraction(std::string_view token) {
  const std::size_t end = token.find_first_not_of("0123456789");
  return end != std::string_view::npos &&
         (token[end] == '.' || token[end] == 'e' || token[end] == 'E') && is_number(token);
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
      lexer_.skip_through(";");  // .pragma, .callprototype and .calltargets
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
    for (auto scope = scopes_.rbegin(); scope != scopes_.rend(); ++scope) {
      if (const auto found = scope->variables.find(name); found != scope->variables.end()) {
        return found->second;
      }
      std::uint64_t number = 0;
      if (const auto found = scope->numbered.find(stem);
          found != scope->numbered.end() &&
          std::from_chars(name.data() + stem.size(), name.data() + name.size(), number).ec ==
              std::errc{} &&
          number < found->second.second) {
        Variable variable = found->second.first;
        variable.name = name;
        return declare(*scope, variable);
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
      instruction.opcode = {instruction.opcode.data(), lexer_.taken_end()};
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
        next.is_address = next.is_address || first == '[';
      } else if (depth > 0 && (first == ']' || first == '}' || first == ')')) {
        --depth;
        next.is_address = next.is_address && first != ']';
      } else if (first == ',') {
        next.position += depth == 0 && next.position < UINT8_MAX ? 1 : 0;
      } else if (first != '|' && lexer_.peek() != ".unified") {
        read_operand(next);
        continue;
      }
      lexer_.take();
    }
  }

  void read_operand(Operand operand) {
    operand.is_negated = lexer_.accept("!");
    const char* const start = lexer_.peek().data();
    // The video instructions negate registers, and a fraction's sign is a token of its own.
    Lexer ahead = lexer_;
    const bool has_minus = ahead.accept("-");
    if (is_decimal_fraction(ahead.peek())) {
      lexer_ = ahead;
      if (const char last = lexer_.take().back(); last == 'e' || last == 'E') {
        lexer_.take();
        lexer_.take();
      }
      operand.kind = Operand::Kind::real;
      operand.text = {start, lexer_.taken_end()};
    } else if (is_name(ahead.peek()) && ahead.peek() != "WARP_SZ") {
      lexer_ = ahead;
      read_named(operand);
      operand.kind = has_minus ? Operand::Kind::unknown : operand.kind;
    } else {
      operand.number = ConstantReader{lexer_}.read();
    }
    add_operand(operand);
  }

  void read_named(Operand& operand) {
    operand.text = lexer_.take();
    const std::string_view whole = operand.text.substr(0, operand.text.find('.'));
    operand.index = find_variable(whole);
    operand.kind = operand.index != none ? Operand::Kind::variable : Operand::Kind::symbol;
    operand.is_part = whole != operand.text;
    if (lexer_.peek() == "+" || lexer_.peek() == "-") {
      operand.number = ConstantReader{lexer_}.read();
    } else if (lexer_.accept("[")) {  // an element of an array, which no compiler writes
      lexer_.skip_through("]");
      operand.kind = Operand::Kind::unknown;
    }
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
