// Recursive descent, with Python's precedence.
#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <optional>

#include "client/formats/expression/syntax.hpp"
#include "client/model/error.hpp"

namespace gridtune::syntax {
namespace {

constexpr std::size_t max_length = 8192;
constexpr std::size_t max_depth = 100;
/// A chained comparison copies its middle operand, so the text's length does not bound the nodes.
constexpr std::size_t max_nodes = 2 * max_length;

struct Spelling {
  std::string_view text;
  Operator op;
  int level;  ///< a higher one binds more tightly
};

/// Of two operators that begin alike, the longer comes first.
constexpr auto spellings = std::to_array<Spelling>({
    {"<<", Operator::shift_left, 3},
    {">>", Operator::shift_right, 3},
    {"==", Operator::equal, 0},
    {"!=", Operator::unequal, 0},
    {"<=", Operator::at_most, 0},
    {">=", Operator::at_least, 0},
    {"<", Operator::less, 0},
    {">", Operator::greater, 0},
    {"in", Operator::in, 0},
    {"|", Operator::bit_or, 1},
    {"&", Operator::bit_and, 2},
    {"+", Operator::add, 4},
    {"-", Operator::subtract, 4},
    {"*", Operator::multiply, 5},
    {"//", Operator::floor_divide, 5},
    {"/", Operator::divide, 5},
    {"%", Operator::modulo, 5},
});
constexpr int tightest_level = 5;

bool is_word_character(unsigned char c) { return std::isalnum(c) != 0 || c == '_' || c == '.'; }

[[noreturn]] void too_deep() { throw Error("it is nested deeper than the limit of {}", max_depth); }

Node constant(Value value) { return {.constant = std::move(value)}; }

Node parent(Kind kind, std::vector<Node> children) {
  Node node{kind, std::move(children)};
  for (const Node& child : node.children) {
    node.depth = std::max(node.depth, child.depth + 1);
    node.nodes += child.nodes;
  }
  if (node.depth > max_depth || node.nodes > max_nodes) {
    too_deep();
  }
  return node;
}

template <class... Nodes>
Node parent_of(Kind kind, Nodes... nodes) {
  std::vector<Node> children;
  (children.push_back(std::move(nodes)), ...);
  return parent(kind, std::move(children));
}

Node operation(Operator op, Node left, Node right) {
  Node node = parent_of(Kind::operation, std::move(left), std::move(right));
  node.op = op;
  return node;
}

class Parser {
 public:
  explicit Parser(std::string_view text) : rest_(text) {}

  Node whole() {
    Node node = expression();
    if (skip_space(); !rest_.empty()) {
      unexpected();
    }
    return node;
  }

 private:
  /// Bounds the recursion, which goes down before any node shows its depth.
  template <class Rule>
  Node nested(Rule rule) {
    if (++nesting_ > max_depth) {
      too_deep();
    }
    Node node = (this->*rule)();
    --nesting_;
    return node;
  }

  Node expression() { return nested(&Parser::conditional); }

  Node conditional() {
    Node node = disjunction();
    if (!accept("if")) {
      return node;
    }
    Node condition = disjunction();
    expect("else");
    return parent_of(Kind::choice, std::move(condition), std::move(node), expression());
  }

  Node disjunction() {
    Node node = conjunction();
    while (accept("or")) {
      node = parent_of(Kind::either, std::move(node), conjunction());
    }
    return node;
  }

  Node conjunction() {
    Node node = negation();
    while (accept("and")) {
      node = parent_of(Kind::both, std::move(node), negation());
    }
    return node;
  }

  Node negation() {
    return accept("not")
               ? parent_of(Kind::choice, nested(&Parser::negation), constant(false), constant(true))
               : comparison();
  }

  /// `a < b < c` is `a < b and b < c`.
  Node comparison() {
    Node left = binary(1);
    std::optional<Node> chain;
    while (const auto op = accept_operator(0)) {
      Node right = binary(1);
      Node link = operation(*op, std::move(left), right);
      chain = chain ? parent_of(Kind::both, std::move(*chain), std::move(link)) : std::move(link);
      left = std::move(right);
    }
    return chain ? std::move(*chain) : std::move(left);
  }

  Node binary(int level) {
    if (level > tightest_level) {
      return unary();
    }
    Node node = binary(level + 1);
    while (const auto op = accept_operator(level)) {
      node = operation(*op, std::move(node), binary(level + 1));
    }
    return node;
  }

  Node unary() {
    for (const auto& [sign, op] : {std::pair{"-", Operator::subtract}, {"+", Operator::add}}) {
      if (accept(sign)) {
        return operation(op, constant(std::int64_t{0}), nested(&Parser::unary));
      }
    }
    Node node = atom();
    while (accept("[")) {
      node = operation(Operator::index, std::move(node), expression());
      expect("]");
    }
    if (accept("**")) {
      return operation(Operator::power, std::move(node), nested(&Parser::unary));
    }
    return node;
  }

  Node atom() {
    if (accept("[")) {
      return items("]");
    }
    if (accept("(")) {
      bool is_single = false;
      Node inside = items(")", &is_single);
      return is_single ? std::move(inside.children.front()) : std::move(inside);
    }
    if (rest_.starts_with('"') || rest_.starts_with('\'')) {
      return text();
    }
    const bool is_number =
        !rest_.empty() &&
        (std::isdigit(static_cast<unsigned char>(rest_[0])) != 0 || rest_[0] == '.');
    return is_number ? number() : name_or_call();
  }

  /// A list or a comprehension, up to `closer`. `is_single`: one item, with no comma.
  Node items(std::string_view closer, bool* is_single = nullptr) {
    std::vector<Node> found;
    while (!accept(closer)) {
      found.push_back(expression());
      if (found.size() == 1 && accept("for")) {
        return comprehension(std::move(found.front()), closer);
      }
      if (!accept(",")) {
        expect(closer);
        if (is_single != nullptr) {
          *is_single = found.size() == 1;
        }
        break;
      }
    }
    return parent(Kind::list, std::move(found));
  }

  Node comprehension(Node item, std::string_view closer) {
    std::string name = word();
    expect("in");
    Node source = nested(&Parser::disjunction);
    Node condition = accept("if") ? nested(&Parser::disjunction) : constant(true);
    expect(closer);
    Node node =
        parent_of(Kind::comprehension, std::move(item), std::move(source), std::move(condition));
    node.name = std::move(name);
    return node;
  }

  Node name_or_call() {
    const std::string name = word();
    if (name == "True" || name == "true" || name == "False" || name == "false") {
      return constant(name.size() == 4);
    }
    if (!accept("(")) {
      return {.kind = Kind::name, .name = name};
    }
    Node inside = items(")");
    Node call = inside.kind == Kind::list ? parent(Kind::call, std::move(inside.children))
                                          : parent_of(Kind::call, std::move(inside));
    call.function = find_function(name, call.children.size());
    return call;
  }

  Node number() {
    const bool hex = rest_.starts_with("0x");
    std::int64_t whole = 0;
    double real = 0;
    const auto as_whole =
        std::from_chars(rest_.begin() + (hex ? 2 : 0), rest_.end(), whole, hex ? 16 : 10);
    const auto as_real = std::from_chars(rest_.begin(), rest_.end(), real);
    const bool is_whole = hex || as_whole.ptr == as_real.ptr;
    const auto [stop, error] = is_whole ? as_whole : as_real;
    if (error != std::errc{}) {
      throw Error("a number is malformed, or too large");
    }
    rest_ = {stop, rest_.end()};
    return constant(is_whole ? Value{whole} : Value{real});
  }

  Node text() {
    const std::size_t end = rest_.find(rest_.front(), 1);
    if (end == std::string_view::npos || rest_.find('\\') < end) {
      throw Error("a text lacks its closing quote, or has a backslash");
    }
    Value value{std::string{rest_.substr(1, end - 1)}};
    rest_.remove_prefix(end + 1);
    return constant(std::move(value));
  }

  std::string word() {
    skip_space();
    std::string found{rest_.begin(), std::ranges::find_if_not(rest_, is_word_character)};
    if (found.empty()) {
      unexpected();
    }
    rest_.remove_prefix(found.size());
    return found;
  }

  std::optional<Operator> accept_operator(int level) {
    if (level == 0 && accept("not")) {
      expect("in");
      return Operator::not_in;
    }
    const auto* next =
        std::ranges::find_if(spellings, [this](const Spelling& each) { return sees(each.text); });
    return next != spellings.end() && next->level == level && accept(next->text)
               ? std::optional{next->op}
               : std::nullopt;
  }

  bool sees(std::string_view token) {
    skip_space();
    return rest_.starts_with(token) &&
           !(is_word_character(token.back()) && rest_.size() > token.size() &&
             is_word_character(rest_[token.size()]));
  }

  bool accept(std::string_view token) {
    const bool seen = sees(token);
    rest_.remove_prefix(seen ? token.size() : 0);
    return seen;
  }

  void expect(std::string_view token) {
    if (!accept(token)) {
      unexpected();
    }
  }

  void skip_space() {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size()));
  }

  [[noreturn]] void unexpected() const {
    if (rest_.starts_with('^')) {
      throw Error("a power is written with **, and ^ is not supported");
    }
    throw rest_.empty() ? Error("it ends too early")
                        : Error("\"{}\" is not expected there", rest_.substr(0, 20));
  }

  std::string_view rest_;
  std::size_t nesting_ = 0;
};

/// Names are resolved after parsing, since a comprehension's item comes before the name that it
/// uses.
void bind(Node& node, std::span<const std::string> names, std::vector<std::string>& loops) {
  if (node.kind == Kind::comprehension) {
    bind(node.children[1], names, loops);
    loops.push_back(node.name);
    bind(node.children[0], names, loops);
    bind(node.children[2], names, loops);
    loops.pop_back();
  } else if (node.kind != Kind::name) {
    for (Node& child : node.children) {
      bind(child, names, loops);
    }
  } else if (const auto loop = std::find(loops.rbegin(), loops.rend(), node.name);
             loop != loops.rend()) {
    node.kind = Kind::loop_name;
    node.slot = static_cast<std::size_t>(loops.rend() - loop) - 1;
  } else {
    node.slot = static_cast<std::size_t>(std::ranges::find(names, node.name) - names.begin());
    if (node.slot == names.size()) {
      throw Error("the name \"{}\" is unknown here", node.name);
    }
  }
}

}  // namespace

Node parse(std::string_view text, std::span<const std::string> names) {
  if (text.size() > max_length) {
    throw Error("it is longer than the limit of {} characters", max_length);
  }
  Node root = Parser{text}.whole();
  std::vector<std::string> loops;
  bind(root, names, loops);
  return root;
}

}  // namespace gridtune::syntax
