#include "client/ptx/syntax/reader.hpp"

#include <charconv>

#include "client/ptx/syntax/body_reader.hpp"

namespace gridtune::ptx {
namespace {

class ModuleReader {
 public:
  explicit ModuleReader(std::string_view text) : lexer_(text), lines_(module_) {}

  Module read() && {
    read_header();
    while (!lexer_.peek().empty()) {
      if (!lines_.read(lexer_)) {
        read_statement();
      }
    }
    return std::move(module_);
  }

 private:
  void read_header() {
    const char* const start = lexer_.peek().data();
    lexer_.expect(".version");
    const std::string_view version = lexer_.peek();
    const char* const end = version.data() + version.size();
    const char* const dot =
        std::from_chars(std::to_address(version.begin()), end, module_.version.first).ptr;
    if (dot == end || *dot != '.' ||
        std::from_chars(dot + 1, end, module_.version.second).ec != std::errc{}) {
      throw lexer_.unexpected("a version, such as 8.0");
    }
    lexer_.take();
    lexer_.expect(".target");
    do {
      const std::string_view word = lexer_.take_name();
      module_.target = word.starts_with("sm_") || module_.target.empty() ? word : module_.target;
    } while (lexer_.accept(","));
    if (lexer_.accept(".address_size")) {
      lexer_.take_integer();
    }
    module_.header = {start, lexer_.taken_end()};
  }

  void read_statement() {
    const char* const start = lexer_.peek().data();
    const std::size_t first = module_.statements.size();
    Statement statement;
    if (lexer_.accept(".extern")) {
      statement.linkage = Linkage::imported;
    } else if (lexer_.accept(".visible") || lexer_.accept(".weak") || lexer_.accept(".common")) {
      statement.linkage = Linkage::exported;
    }
    if (lexer_.peek() == ".entry" || lexer_.peek() == ".func") {
      read_function(std::move(statement));
    } else if (is_space_directive(lexer_.peek())) {
      read_variables(statement);
    } else if (lexer_.accept(".section")) {
      module_.statements.push_back({.kind = Statement::Kind::section, .name = lexer_.take()});
      lexer_.skip_through("}");
    } else if (lexer_.peek().starts_with('.')) {  // .pragma and .alias
      module_.statements.push_back(std::move(statement));
      lexer_.skip_through(";");
    } else {
      throw lexer_.unexpected("a directive");
    }
    for (Statement& added : std::span{module_.statements}.subspan(first)) {
      added.text = {start, lexer_.taken_end()};
    }
  }

  void read_variables(Statement statement) {
    const Variable kind = read_variable_kind(lexer_);
    statement.kind = Statement::Kind::variable;
    do {
      Variable& variable = module_.variables.emplace_back(kind);
      statement.name = variable.name = lexer_.take_name();
      statement.index = static_cast<std::uint32_t>(module_.variables.size() - 1);
      statement.mentions.clear();
      if (lexer_.accept("<")) {  // Its numbered variables count as unknown symbols.
        lexer_.skip_through(">");
      }
      read_variable_rest(lexer_, variable, statement.mentions);
      add_symbol(statement, statement.linkage != Linkage::imported);
    } while (lexer_.accept(","));
    lexer_.expect(";");
  }

  void read_function(Statement statement) {
    Function function{.place = {lexer_.line()}};
    function.is_kernel = lexer_.take() == ".entry";
    if (lexer_.accept(".attribute")) {
      lexer_.skip_through(")");
      lexer_.expect(")");
    }
    function.result_count = read_parameters(function);
    function.name = lexer_.take_name();
    function.parameter_count = read_parameters(function);
    while (lexer_.peek().starts_with('.')) {
      read_attribute(function);
    }
    if (lexer_.peek() == "{") {
      read_body(lexer_, lines_, function);
    } else {
      lexer_.expect(";");
    }
    statement.kind = Statement::Kind::function;
    statement.name = function.name;
    statement.index = static_cast<std::uint32_t>(module_.functions.size());
    add_symbol(std::move(statement), function.has_body);
    module_.functions.push_back(std::move(function));
  }

  std::uint32_t read_parameters(Function& function) {
    std::uint32_t count = 0;
    if (!lexer_.accept("(") || lexer_.accept(")")) {
      return count;
    }
    do {
      Variable& parameter = function.variables.emplace_back(read_variable_kind(lexer_));
      parameter.name = lexer_.take_name();
      std::vector<std::string_view> mentions;
      read_variable_rest(lexer_, parameter, mentions);
      ++count;
    } while (lexer_.accept(","));
    lexer_.expect(")");
    return count;
  }

  void read_attribute(Function& function) {
    if (lines_.read(lexer_)) {
      return;
    }
    const std::string_view name = lexer_.take();
    if (name == ".pragma") {
      lexer_.skip_through(";");
    }
    Dim3 sides;
    for (unsigned axis = 0; axis < 3 && is_number(lexer_.peek()); ++axis) {
      sides[axis] = static_cast<std::uint32_t>(lexer_.take_integer());
      lexer_.accept(",");
    }
    if (name == ".reqntid") {
      function.required_block = sides;
    } else if (name == ".maxntid") {
      function.largest_block = sides;
    } else if (name == ".minnctapersm") {
      function.resident_blocks = sides.x;
    } else if (name.find("cluster") != std::string_view::npos && name != ".maxclusterrank") {
      function.has_clusters = true;
    }
  }

  void add_symbol(Statement statement, bool is_definition) {
    const auto index = static_cast<std::uint32_t>(module_.statements.size());
    if (const auto [known, is_new] = module_.symbols.try_emplace(statement.name, index);
        is_definition) {
      known->second = index;
    }
    module_.statements.push_back(std::move(statement));
  }

  Lexer lexer_;
  Module module_;
  LineTable lines_;
};

}  // namespace

bool looks_like_ptx(std::string_view text) { return Lexer{text}.peek() == ".version"; }

Module read_module(std::string_view text) {
  if (text.size() > max_module_bytes) {
    throw Error("the PTX has over {} MiB, which is the limit for one module",
                max_module_bytes >> 20U);
  }
  return ModuleReader{text}.read();
}

}  // namespace gridtune::ptx
