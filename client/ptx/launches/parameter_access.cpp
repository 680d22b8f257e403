#include "client/ptx/launches/parameter_access.hpp"

#include <algorithm>

namespace gridtune::ptx {
namespace {

constexpr Access any_access{true, true};

bool has_modifier(const Instruction& instruction, std::string_view modifier) {
  return instruction.opcode.find(modifier) != std::string_view::npos;
}

/// What the instruction does to the memory that its addresses lead to.
Access access_of(const Instruction& instruction) {
  const std::string_view name = instruction.name();
  if (name == "ld" || name == "ldu" || name == "prefetch" || name == "prefetchu") {
    return {.reads = true};
  }
  if (name == "st") {
    return {.writes = true};
  }
  if (name == "cp" && !has_modifier(instruction, ".reduce")) {
    // A copy names its destination's space first.
    const bool writes = has_modifier(instruction, ".global.shared");
    return {!writes, writes};
  }
  return any_access;
}

/// Follows values through registers backwards, from their uses, whatever the control flow.
class AccessFlow {
 public:
  explicit AccessFlow(const Function& kernel)
      : kernel_(kernel), access_(kernel.variables.size()), definitions_(kernel.variables.size()) {
    std::ranges::for_each(kernel.instructions, [this](const Instruction& each) { read(each); });
    while (!changed_.empty()) {
      const std::uint32_t variable = changed_.back();
      changed_.pop_back();
      for (const Instruction* definition : definitions_[variable]) {
        for (const Operand& source : kernel.operands_of(*definition)) {
          add(source, source.position != 0 ? access_[variable] : Access{});
        }
      }
    }
  }

  [[nodiscard]] std::vector<Access> of_parameters() const {
    const auto first = access_.begin() + kernel_.result_count;
    return {first, first + kernel_.parameter_count};
  }

 private:
  void read(const Instruction& instruction) {
    const std::span<const Operand> operands = kernel_.operands_of(instruction);
    const std::string_view name = instruction.name();
    const bool is_load = name == "ld" || name == "ldu";
    const bool touches_memory =
        name == "call" || (std::ranges::any_of(operands, &Operand::is_address) &&
                           !(is_load && has_modifier(instruction, ".param")));
    for (const Operand& operand : operands) {
      if (!touches_memory) {
        // A comparison of two pointers leads to neither.
        if (operand.position == 0 && operand.kind == Operand::Kind::variable &&
            !kernel_.variables[operand.index].type.is_predicate()) {
          definitions_[operand.index].push_back(&instruction);
        }
      } else if (operand.is_address) {
        add(operand, access_of(instruction));
      } else if (!is_load && name != "cp") {
        add(operand, any_access);
      }
    }
  }

  void add(const Operand& operand, Access more) {
    if (operand.kind != Operand::Kind::variable) {
      return;
    }
    Access& known = access_[operand.index];
    if (const Access both{known.reads || more.reads, known.writes || more.writes}; both != known) {
      known = both;
      changed_.push_back(operand.index);
    }
  }

  const Function& kernel_;
  std::vector<Access> access_;  // by variable
  std::vector<std::vector<const Instruction*>> definitions_;
  std::vector<std::uint32_t> changed_;
};

}  // namespace

std::vector<Access> parameter_access(const Function& kernel) {
  return AccessFlow{kernel}.of_parameters();
}

}  // namespace gridtune::ptx
