#include "client/ptx/rewrite/editor.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "client/ptx/symbolic/opcode.hpp"

namespace gridtune::ptx {

Operation::Operation(const Function& function, const Instruction& instruction)
    : opcode(instruction.opcode),
      operands(function.operands_of(instruction).begin(), function.operands_of(instruction).end()),
      guard{instruction.guard, instruction.is_guard_negated} {}

Operation::Operation(std::string_view text, std::vector<Operand> given, Predicate predicate)
    : opcode(text), operands(std::move(given)), guard(predicate) {
  for (std::size_t i = 0; i < operands.size(); ++i) {
    const bool goes_on = i > 0 && operands[i].is_in_vector && operands[i - 1].is_in_vector;
    operands[i].position = i == 0 ? 0 : operands[i - 1].position + (goes_on ? 0 : 1);
  }
}

bool Operation::writes(const Operand& operand) const {
  return operand.kind == Operand::Kind::variable && operand.position == 0 && !operand.is_address &&
         name() != "bar" && name() != "barrier" && name() != "brx";
}

std::vector<std::uint32_t> Operation::destinations() const {
  std::vector<std::uint32_t> found;
  for (const Operand& operand : operands) {
    if (writes(operand)) {
      found.push_back(operand.index);
    }
  }
  return found;
}

std::vector<std::uint32_t> Operation::sources() const {
  std::vector<std::uint32_t> found;
  for (const Operand& operand : operands) {
    if (operand.kind == Operand::Kind::variable && !writes(operand)) {
      found.push_back(operand.index);
    }
  }
  if (guard.variable != none) {
    found.push_back(guard.variable);
  }
  return found;
}

void redirect(Operand& operand, const Operand& to) {
  operand.kind = to.kind;
  operand.index = to.index;
  operand.is_part = false;
}

Editor::Editor(Excerpt& excerpt, Function& function)
    : excerpt_(excerpt), old_(function), new_(function) {
  new_.instructions.clear();
  new_.operands.clear();
  for (Label& label : new_.labels) {
    label.instruction = none;
    for (std::uint32_t& target : label.targets) {
      new_.operands.push_back(old_.operands[target]);
      target = static_cast<std::uint32_t>(new_.operands.size() - 1);
    }
  }
}

Operand Editor::add_variable(const Variable& variable) {
  new_.variables.push_back(variable);
  return {.index = static_cast<std::uint32_t>(new_.variables.size() - 1),
          .kind = Operand::Kind::variable};
}

Operand Editor::add_register(unsigned bits) {
  const Type::Kind kind = bits == 1 ? Type::Kind::predicate : Type::Kind::bits;
  return add_variable({.type = {kind, static_cast<std::uint16_t>(bits)}, .bytes = bits / 8});
}

unsigned Editor::bits_of(const Operand& variable) const {
  return new_.variables[variable.index].type.bits;
}

Operand Editor::add_label(bool is_not_unrolled) {
  new_.labels.push_back({.instruction = none, .is_not_unrolled = is_not_unrolled});
  return {.index = static_cast<std::uint32_t>(new_.labels.size() - 1),
          .kind = Operand::Kind::label};
}

void Editor::place(const Operand& label) {
  new_.labels[label.index].instruction = static_cast<std::uint32_t>(new_.instructions.size());
}

void Editor::add(const Operation& operation) {
  new_.instructions.push_back({excerpt_.keep(std::string{operation.opcode}),
                               static_cast<std::uint32_t>(new_.operands.size()),
                               static_cast<std::uint32_t>(operation.operands.size()),
                               operation.guard.variable, operation.guard.is_negated, place_});
  std::ranges::copy(operation.operands, std::back_inserter(new_.operands));
}

Operand Editor::compute(std::string_view opcode, std::initializer_list<Operand> sources) {
  const Operand result = add_register(opcode.starts_with("setp") ? 1 : decode(opcode).type.bits);
  std::vector<Operand> operands{result};
  operands.insert(operands.end(), sources);
  add(opcode, std::move(operands));
  return result;
}

void Editor::move(const Operand& to, const Operand& from, Predicate guard) {
  // There is no move of one byte.
  const unsigned bits = bits_of(to);
  add(bits == 1 ? "mov.pred" : (bits == 8 ? "cvt.u8.u8" : fmt::format("mov.b{}", bits)), {to, from},
      guard);
}

void Editor::edit_body(const std::function<void(Operation&)>& edit) {
  std::vector<std::uint32_t> new_places;
  for (const Instruction& instruction : old_.instructions) {
    new_places.push_back(static_cast<std::uint32_t>(new_.instructions.size()));
    place_ = instruction.place;
    Operation operation{old_, instruction};
    edit(operation);
  }
  new_places.push_back(static_cast<std::uint32_t>(new_.instructions.size()));
  for (std::size_t i = 0; i < old_.labels.size(); ++i) {
    // A weave leaves out the labels that it no longer needs.
    const std::uint32_t place = old_.labels[i].instruction;
    new_.labels[i].instruction = place != none ? new_places[place] : none;
  }
}

void Editor::finish() { old_ = std::move(new_); }

}  // namespace gridtune::ptx
