// One call of a function: its registers and parameters, and the instructions that work on them.
#pragma once

#include <map>

#include "client/ptx/symbolic/execution.hpp"
#include "client/ptx/symbolic/registers.hpp"

namespace gridtune::ptx {

/// What all calls within one execution share.
struct Thread {
  const Module& module;
  Unit unit;
  AtObstacle at_obstacle;
  Execution execution;
  std::uint32_t loop = 0;
  Place place;
  /// The condition under which the math library last read its table for reducing an angle.
  Value reducing_angle = zero;

  /// Thrown to end the execution early.
  struct Stopped {};
  /// Keeps the first obstacle, and throws `Stopped` if the execution is to stop at one.
  void meet(std::string obstacle);
};

class Frame {
 public:
  Frame(Thread& thread, const Function& function);

  /// Runs an instruction that is no jump and no call, where `condition` holds.
  void run(const Instruction& instruction, const Opcode& opcode, Value condition);
  Value read(const Operand& operand, Value condition);
  /// `index` is that of a variable, or `carry()`.
  Value read(std::uint32_t index, Value condition);
  void write(std::uint32_t index, Value value, Value condition);
  /// Passes an argument of a call, or a result, from a variable or constant of another frame.
  void receive(std::uint32_t index, Frame& other, const Operand& source, Value condition);

  /// The flag of add.cc and its kin, which is kept as one more register.
  [[nodiscard]] std::uint32_t carry() const {
    return static_cast<std::uint32_t>(function_.variables.size());
  }
  [[nodiscard]] Registers& registers() { return registers_; }

 private:
  /// A value that was stored in a .param variable. It is kept in a register of its own.
  struct Piece {
    std::uint32_t bytes = 0;
    std::uint32_t index = 0;
  };
  struct Operands {
    boost::container::small_vector<const Operand*, 4> destinations;
    boost::container::small_vector<const Operand*, 2> addresses;
    Terms sources;
  };

  [[nodiscard]] bool is_in(const Operand& operand, Space space) const;
  [[nodiscard]] bool is_predicate(std::uint32_t index) const;
  Value address_of(std::string_view name, Space space);
  Value read_symbol(std::string_view name);
  Value whole_parameter(std::uint32_t index, Value condition);
  void write(const Operand& operand, Value value, Type type, Value condition);
  Operands sort_operands(const Instruction& instruction, const Opcode& opcode, Value condition);
  void compute(const Instruction& instruction, const Opcode& opcode, Operands& operands,
               Value condition);
  /// Returns false if the access is not one to a known part of a parameter.
  bool access_parameter(const Opcode& opcode, const Operands& operands, Value condition);
  void store_piece(std::uint32_t variable, std::int64_t offset, std::uint32_t bytes, Value value,
                   Value condition);
  void add_event(const Instruction& instruction, const Opcode& opcode, Operands& operands,
                 Value condition);

  Thread& thread_;
  Values& values_;
  const Function& function_;
  Registers registers_;
  std::map<std::uint32_t, std::map<std::int64_t, Piece>> pieces_;  // by variable, then by offset
  std::map<Value, std::uint32_t> kernel_parameters_;               // by address
};

}  // namespace gridtune::ptx
