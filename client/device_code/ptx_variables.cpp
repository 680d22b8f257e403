#include "client/device_code/ptx_variables.hpp"

#include <algorithm>
#include <cctype>
#include <set>
#include <unordered_map>

#include "client/device_code/code_graph.hpp"
#include "client/ptx/syntax/lexer.hpp"
#include "client/ptx/syntax/reader.hpp"

namespace gridtune {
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

/// "x" of "x.y".
std::string_view stem(const ptx::Operand& operand) {
  return operand.text.substr(0, operand.text.find('.'));
}

bool is_among(std::string_view token, std::initializer_list<std::string_view> words) {
  return std::ranges::find(words, token) != words.end();
}

/// Follows addresses through the registers of one function, in any order of its instructions. An
/// address escapes if it reaches anything but a load, a comparison or address arithmetic.
Names escaping_names(const ptx::Function& function) {
  Edges sources;  // from a register to what it is computed from
  std::vector<bool> is_followed(function.operands.size());
  for (const ptx::Instruction& instruction : function.instructions) {
    const std::span<const ptx::Operand> operands = function.operands_of(instruction);
    const bool computes = is_among(instruction.name(), {"mov", "cvta", "cvt", "add", "sub", "mad",
                                                        "selp", "and", "or"}) &&
                          operands.size() > 1 && operands[1].position == 1;
    for (std::size_t i = 1; computes && i < operands.size(); ++i) {
      sources[stem(operands[0])].push_back(stem(operands[i]));
    }
    std::fill_n(
        is_followed.begin() + instruction.first_operand, operands.size(),
        computes || is_among(instruction.name(), {"ld", "ldu", "prefetch", "prefetchu", "setp"}));
  }
  std::vector<std::string_view> escapes;
  for (std::size_t i = 0; i < function.operands.size(); ++i) {
    if (!is_followed[i]) {
      escapes.push_back(stem(function.operands[i]));
    }
  }
  for (const ptx::Variable& result : std::span{function.variables}.first(function.result_count)) {
    escapes.push_back(result.name);
  }
  return reachable(sources, std::move(escapes));
}

/// Leaves out what the host does not fill through a symbol: managed memory, textures, a function's
/// static variables, the compiler's own data, and objects of empty classes, which have one byte.
bool is_plain_uninitialised_variable(const ptx::Variable& variable) {
  const std::string_view name = variable.name;
  const bool is_empty_object =
      variable.is_array && variable.bytes == 1 && variable.type.kind == ptx::Type::Kind::bits;
  return (variable.space == ptx::Space::constant || variable.space == ptx::Space::global) &&
         !variable.is_initialised && !variable.is_managed &&
         variable.type.kind != ptx::Type::Kind::unknown && !is_empty_object &&
         !name.starts_with("_ZZ") && name.find('$') == std::string_view::npos &&
         !source_name(name).empty();
}

/// Relocatable code gives its static symbols unique names, so linked modules share one table.
class Program {
 public:
  explicit Program(OtherCode other_code) : other_code_(other_code) {}

  void add(const ptx::Module& module) {
    for (const ptx::Function& function : module.functions) {
      add_function(function);
    }
    for (const ptx::Statement& statement : module.statements) {
      // An initialiser may hold a variable's address.
      writable_.insert(statement.mentions.begin(), statement.mentions.end());
      if (statement.kind == ptx::Statement::Kind::variable &&
          statement.linkage != ptx::Linkage::imported &&
          is_plain_uninitialised_variable(module.variables[statement.index])) {
        is_constant_[statement.name] =
            module.variables[statement.index].space == ptx::Space::constant;
        if (other_code_ == OtherCode::linked && statement.linkage == ptx::Linkage::exported) {
          writable_.insert(statement.name);
        }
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
  void add_function(const ptx::Function& function) {
    writable_.merge(escaping_names(function));
    for (const ptx::Operand& operand : function.operands) {
      if (operand.index == ptx::none && ptx::is_name(operand.text)) {
        users_[stem(operand)].push_back(function.name);
      }
    }
    if (function.is_kernel && function.has_body) {
      kernels_.insert(function.name);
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
    program.add(ptx::read_module(text));
  }
  return program.variables();
}

}  // namespace gridtune
