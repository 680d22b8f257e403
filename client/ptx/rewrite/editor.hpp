// Builds a function's new body, instruction by instruction.
#pragma once

#include <functional>
#include <initializer_list>

#include "client/ptx/syntax/excerpt.hpp"

namespace gridtune::ptx {

inline Operand immediate(std::int64_t number) { return {.number = number}; }
inline Operand symbol(std::string_view name) {
  return {.text = name, .kind = Operand::Kind::symbol};
}
inline Operand at_address(Operand base, std::int64_t offset = 0) {
  base.is_address = true;
  base.number = offset;
  return base;
}

/// What an instruction is guarded by. By default it always runs.
struct Predicate {
  std::uint32_t variable = none;
  bool is_negated = false;
};
inline Predicate when(const Operand& predicate) { return {predicate.index, false}; }
inline Predicate unless(const Operand& predicate) { return {predicate.index, true}; }

/// An instruction that has its own operands, so that it can be changed.
struct Operation {
  std::string_view opcode;
  std::vector<Operand> operands;
  Predicate guard;

  Operation(const Function& function, const Instruction& instruction);
  /// Each operand gets a position of its own, but those of a vector share one.
  Operation(std::string_view text, std::vector<Operand> given, Predicate predicate = {});

  [[nodiscard]] std::string_view name() const { return opcode.substr(0, opcode.find('.')); }
  [[nodiscard]] bool writes(const Operand& operand) const;
  /// The variables that it writes, and those that it reads, its guard among them.
  [[nodiscard]] std::vector<std::uint32_t> destinations() const;
  [[nodiscard]] std::vector<std::uint32_t> sources() const;
};

/// Puts another register in an operand's place, within the same brackets and with the same offset.
void redirect(Operand& operand, const Operand& to);

class Editor {
 public:
  /// `function` is one of the excerpt's. It stays as it is until `finish`.
  Editor(Excerpt& excerpt, Function& function);

  Operand add_variable(const Variable& variable);
  /// A predicate has one bit.
  Operand add_register(unsigned bits);
  [[nodiscard]] unsigned bits_of(const Operand& variable) const;
  Operand add_label(bool is_not_unrolled = false);
  void place(const Operand& label);

  void add(const Operation& operation);
  void add(std::string_view opcode, std::vector<Operand> operands, Predicate guard = {}) {
    add({opcode, std::move(operands), guard});
  }
  /// Adds an instruction that writes a new register, and returns that. Its width is that of the
  /// opcode's first type, or one bit for a comparison.
  Operand compute(std::string_view opcode, std::initializer_list<Operand> sources);
  /// Copies a value into a register of the same width.
  void move(const Operand& to, const Operand& from, Predicate guard = {});

  /// Gives each of the old body's instructions to `edit`, which adds what is to stand in its place.
  /// The labels stay where they were.
  void edit_body(const std::function<void(Operation&)>& edit);
  /// Replaces the function.
  void finish();

 private:
  Excerpt& excerpt_;
  Function& old_;
  Function new_;
  Place place_;  // of the old instruction that is being edited
};

}  // namespace gridtune::ptx
