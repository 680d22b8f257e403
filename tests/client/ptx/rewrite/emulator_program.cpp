#include "tests/client/ptx/rewrite/emulator_program.hpp"

#include <algorithm>
#include <set>

#include "client/model/error.hpp"

namespace gridtune::test::emulator {
namespace {

using ptx::Operand;
using ptx::Space;

Operation operation_named(std::string_view name) {
  using enum Operation;
  // clang-format off
  static const std::map<std::string_view, Operation> operations{
      {"mov", mov}, {"add", add}, {"addc", addc}, {"sub", sub}, {"mul", mul}, {"mad", mad},
      {"fma", fma}, {"div", div}, {"rem", rem}, {"neg", neg}, {"abs", abs}, {"min", min},
      {"max", max}, {"and", bit_and}, {"or", bit_or}, {"xor", bit_xor}, {"not", bit_not},
      {"shl", shl}, {"shr", shr}, {"shf", shf}, {"popc", popc}, {"clz", clz}, {"brev", brev},
      {"bfind", bfind}, {"bfe", bfe}, {"bfi", bfi}, {"prmt", prmt}, {"selp", selp}, {"cvt", cvt},
      {"setp", setp}, {"cvta", cvta}, {"ld", load}, {"st", store}, {"atom", atomic},
      {"red", reduce}, {"membar", fence}, {"fence", fence}, {"bra", branch},
      {"brx", branch_indexed}, {"call", call}, {"ret", ret}, {"exit", exit}, {"trap", trap},
      {"bar", barrier}, {"barrier", barrier}, {"shfl", shuffle}, {"vote", vote}};
  // clang-format on
  if (!operations.contains(name)) {
    throw Error("the emulator lacks the instruction {}", name);
  }
  return operations.at(name);
}

void apply_modifier(std::string_view word, Step& step) {
  using enum Mode;
  // clang-format off
  static const std::map<std::string_view, Mode> modes{
      {"lo", lo}, {"hi", hi}, {"wide", wide}, {"eq", eq}, {"ne", ne}, {"lt", lt}, {"le", le},
      {"gt", gt}, {"ge", ge}, {"and", bit_and}, {"or", bit_or}, {"xor", bit_xor}, {"add", add},
      {"min", min}, {"max", max}, {"inc", inc}, {"exch", exch}, {"cas", cas}, {"up", up},
      {"down", down}, {"bfly", bfly}, {"idx", idx}, {"any", any}, {"all", all}, {"ballot", ballot},
      {"popc", popc}, {"to", to}, {"shiftamt", shiftamt}, {"l", left}, {"r", right}};
  static const std::set<std::string_view> without_effect{
      "uni", "sync", "aligned", "red", "nc", "rn", "gl", "cta", "gpu", "sys", "sc", "relaxed",
      "wrap"};
  // clang-format on
  if (const auto type = ptx::type_named(word)) {
    (step.type.bits == 0 ? step.type : step.source_type) = *type;
  } else if (const auto space = ptx::space_named(word)) {
    step.space = *space;
  } else if (const auto mode = modes.find(word); mode != modes.end()) {
    (step.mode == none ? step.mode : step.combination) = mode->second;
  } else if (word == "v2" || word == "v4") {
    step.elements = word[1] - '0';
  } else if (word == "cc") {
    step.sets_carry = true;
  } else if (word == "sat" &&
             (step.operation == Operation::add || step.operation == Operation::cvt)) {
    step.saturates = true;
  } else if (word == "volatile") {
    step.may_spin = true;
  } else if (word == "warp") {
    step.operation = Operation::warp_barrier;
  } else if (!without_effect.contains(word)) {
    throw Error("the emulator lacks the modifier .{} of {}", word, step.opcode);
  }
}

/// Each opcode is parsed once, for all the programs of a process.
Step step_for(const ptx::Instruction& instruction) {
  static std::map<std::string, Step, std::less<>> known;
  if (const auto found = known.find(instruction.opcode); found != known.end()) {
    return found->second;
  }
  Step step{.operation = operation_named(instruction.name()), .opcode = instruction.opcode};
  step.may_spin = step.operation == Operation::atomic;
  for (std::string_view rest = step.opcode; rest.find('.') != std::string_view::npos;) {
    rest.remove_prefix(rest.find('.') + 1);
    apply_modifier(rest.substr(0, rest.find('.')), step);
  }
  const auto added = known.emplace(instruction.opcode, step).first;
  added->second.opcode = added->first;
  return added->second;
}

std::optional<std::uint32_t> special_register(std::string_view name) {
  using namespace special;
  static const std::map<std::string_view, std::uint32_t> slots{
      {"%tid", tid},       {"%ntid", ntid},     {"%ctaid", ctaid},
      {"%nctaid", nctaid}, {"%laneid", laneid}, {"%dynamic_smem_size", dynamic_smem_size},
      {"_", sink}};
  const std::size_t dot = name.find('.');
  const auto found = slots.find(name.substr(0, dot));
  if (found == slots.end()) {
    return std::nullopt;
  }
  return found->second + (dot == std::string_view::npos ? 0 : name.back() - 'x');
}

class Decoder {
 public:
  Decoder(const ptx::Module& module, const Symbols& symbols, std::uint32_t dynamic_shared_bytes)
      : module_(module), symbols_(symbols) {
    constexpr std::uint32_t dynamic_alignment = 16;
    dynamic_shared_ = program_.shared.allocate(dynamic_shared_bytes, dynamic_alignment);
  }

  Program decode(const ptx::Function& kernel) && {
    std::vector<const ptx::Function*> functions = module_.reachable_from(kernel);
    std::erase_if(functions, [](const ptx::Function* each) { return !each->has_body; });
    std::uint64_t first_step = 0;
    for (const ptx::Function* function : functions) {
      Layout& layout = layouts_[function];
      layout.first_step = first_step;
      first_step += function->instructions.size() + 1;
      for (const ptx::Variable& variable : function->variables) {
        layout.variables.push_back(place(variable));
      }
    }
    program_.steps.reserve(first_step);
    for (const ptx::Function* function : functions) {
      function_ = function;
      layout_ = &layouts_.at(function);
      for (const ptx::Instruction& instruction : function->instructions) {
        program_.steps.push_back(decode(instruction));
      }
      program_.steps.push_back({.operation = Operation::ret});
    }
    for (std::uint32_t i = 0; i < kernel.parameter_count; ++i) {
      program_.parameters.push_back(layouts_.at(&kernel).variables[i].constant);
    }
    return std::move(program_);
  }

 private:
  struct Layout {
    std::uint64_t first_step = 0;
    std::vector<Value> variables;
  };

  Value place(const ptx::Variable& variable) {
    if (variable.space == Space::registers) {
      if (variable.type.bits == 0 || variable.type.bits > 64) {
        throw Error("the emulator lacks the type of the register {}", variable.name);
      }
      return {.slot = program_.registers++, .mask = UINT64_MAX >> (64 - variable.type.bits)};
    }
    if (variable.space == Space::shared && variable.bytes == 0) {
      return {.constant = dynamic_shared_};
    }
    AddressSpace& space = variable.space == Space::shared ? program_.shared : program_.local;
    return {
        .constant = space.allocate(
            variable.bytes, std::max<std::uint32_t>(variable.alignment, variable.type.bits / 8))};
  }

  Value symbol(std::string_view name, const Step& step) {
    if (const auto slot = special_register(name)) {
      return {.slot = *slot};
    }
    const ptx::Variable* const variable = module_.variable(name);
    if (variable == nullptr) {
      throw Error("the emulator does not know {} in {}", name, step.opcode);
    }
    if (variable->space == Space::shared) {
      if (!shared_.contains(name)) {
        shared_[name] = place(*variable);
      }
      return shared_.at(name);
    }
    const std::uint64_t address = symbols_.at(std::string{name});
    return {.constant = variable->space == Space::constant ? constant_address(address) : address};
  }

  Value value_of(const Operand& operand, const Step& step) {
    Value value;
    if (operand.kind == Operand::Kind::variable && !operand.is_part) {
      value = layout_->variables[operand.index];
    } else if (operand.kind == Operand::Kind::label) {
      value.constant = layout_->first_step + function_->labels[operand.index].instruction;
    } else if (operand.kind == Operand::Kind::symbol) {
      value = symbol(operand.text, step);
    } else if (operand.kind != Operand::Kind::integer) {
      throw Error("the emulator lacks the operand {} of {}", operand.text, step.opcode);
    }
    value.constant += operand.number;
    value.is_negated = operand.is_negated;
    return value;
  }

  Step decode(const ptx::Instruction& instruction) {
    Step step = step_for(instruction);
    step.line = instruction.place.ptx_line;
    if (instruction.guard != ptx::none) {
      step.guard = layout_->variables[instruction.guard];
      step.guard.is_negated = instruction.is_guard_negated;
    }
    const std::span<const Operand> operands = function_->operands_of(instruction);
    if (step.operation == Operation::call) {
      decode_call(operands, step);
      return step;
    }
    for (const Operand& operand : operands) {
      (operand.follows_bar ? step.second_result : step.operands.emplace_back()) =
          value_of(operand, step);
    }
    if (step.operation == Operation::branch_indexed) {
      step.operands.pop_back();
      for (const std::uint32_t target : function_->labels[operands.back().index].targets) {
        step.operands.push_back(value_of(function_->operands[target], step));
      }
    } else if (step.operation == Operation::mov && operands.size() > 2) {
      step.operation = operands[0].is_in_vector ? Operation::unpack : Operation::pack;
      step.elements = static_cast<std::uint32_t>(operands.size() - 1);
    }
    return step;
  }

  /// A call through a pointer becomes a trap.
  void decode_call(std::span<const Operand> operands, Step& step) {
    const auto name = std::ranges::find(operands, false, &Operand::is_in_list);
    const ptx::Function* const callee = module_.function(name->text);
    if (callee == nullptr || !callee->has_body) {
      step.operation = name->text == "vprintf" ? Operation::print : Operation::trap;
      step.operands.push_back(value_of(name[1], step));
      return;
    }
    const Layout& layout = layouts_.at(callee);
    step.operands.push_back({.constant = layout.first_step});
    std::uint32_t index = 0;
    for (const Operand& operand : operands) {
      if (operand.is_in_list) {
        const std::uint64_t outer = value_of(operand, step).constant;
        const std::uint64_t inner = layout.variables[index].constant;
        const std::uint64_t bytes = callee->variables[index].bytes;
        index++ < callee->result_count ? step.results.push_back({inner, outer, bytes})
                                       : step.arguments.push_back({outer, inner, bytes});
      }
    }
  }

  const ptx::Module& module_;
  const Symbols& symbols_;
  Program program_;
  std::uint64_t dynamic_shared_ = 0;
  std::map<std::string_view, Value> shared_;
  std::map<const ptx::Function*, Layout> layouts_;
  const ptx::Function* function_ = nullptr;
  const Layout* layout_ = nullptr;
};

}  // namespace

Program decode(const ptx::Module& module, const ptx::Function& kernel, const Symbols& symbols,
               std::uint32_t dynamic_shared_bytes) {
  return Decoder{module, symbols, dynamic_shared_bytes}.decode(kernel);
}

}  // namespace gridtune::test::emulator
