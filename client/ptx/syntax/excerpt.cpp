#include "client/ptx/syntax/excerpt.hpp"

namespace gridtune::ptx {

Excerpt::Excerpt(const Module& module, const Function& kernel) : header(module.header) {
  for (const Function* function : module.reachable_from(kernel)) {
    functions.push_back(*function);
    for (const Operand& operand : function->operands) {
      if (const Variable* named =
              operand.kind == Operand::Kind::symbol ? module.variable(operand.text) : nullptr) {
        const Statement& statement = module.statements[module.symbols.at(named->name)];
        globals[named->name] = {*named, named->is_initialised ? statement.text : ""};
      }
    }
  }
}

const Variable* Excerpt::variable(const Function& function, const Operand& operand) const {
  if (operand.kind == Operand::Kind::variable) {
    return &function.variables[operand.index];
  }
  const auto found =
      operand.kind == Operand::Kind::symbol ? globals.find(operand.text) : globals.end();
  return found != globals.end() ? &found->second.variable : nullptr;
}

}  // namespace gridtune::ptx
