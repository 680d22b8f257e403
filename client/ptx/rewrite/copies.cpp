#include "client/ptx/rewrite/copies.hpp"

namespace gridtune::ptx {
namespace {

Spread among_copies(const Operand& operand) {
  if (operand.text == copy_register) {
    return {.stride = 1, .zeros = 64, .likely_zeros = 64};
  }
  // An array usually starts at a round address.
  return {.likely_zeros = operand.text.starts_with('%') ? 0U : 64U};
}

}  // namespace

Copies::Copies(const Function& kernel, Editor& out, unsigned count)
    : count_(count), lockstep_(kernel, count, among_copies), first_(kernel.variables.size(), none) {
  for (std::uint32_t i = 0; i < first_.size(); ++i) {
    for (unsigned copy = 0; copy < count && !lockstep_.spread(i).is_uniform(); ++copy) {
      first_[i] = std::min(first_[i], out.add_variable(kernel.variables[i]).index);
    }
  }
}

Operand Copies::own_register(std::uint32_t variable, unsigned copy) const {
  return {.index = first_[variable] != none ? first_[variable] + copy : variable,
          .kind = Operand::Kind::variable};
}

Operation Copies::own_operation(std::uint32_t instruction, unsigned copy) const {
  Operation own = lockstep_.operation(instruction);
  for (Operand& operand : own.operands) {
    if (operand.kind == Operand::Kind::variable) {
      redirect(operand, own_register(operand.index, copy));
    } else if (operand.text == copy_register) {
      operand = {.number = copy, .position = operand.position};
    }
  }
  if (own.guard.variable != none) {
    own.guard.variable = own_register(own.guard.variable, copy).index;
  }
  return own;
}

}  // namespace gridtune::ptx
