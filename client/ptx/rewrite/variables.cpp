#include "client/ptx/rewrite/variables.hpp"

#include <fmt/format.h>

#include "client/ptx/rewrite/coordinates.hpp"
#include "client/ptx/rewrite/editor.hpp"
#include "client/ptx/rewrite/weave.hpp"

namespace gridtune::ptx {
namespace {

/// The compiler's string literals and tables never change, and the program cannot name them.
bool belongs_to_program(const Variable& variable) {
  const std::string_view name = variable.name;
  const bool is_compilers =
      variable.is_initialised && (name.starts_with('$') || name.starts_with("__cudart_") ||
                                  name.starts_with("__const_$") || name.starts_with("__unnamed"));
  return variable.space == Space::constant || (variable.space == Space::global && !is_compilers);
}

/// Makes an operand, which may add an offset to a variable's name, add it to `base`.
void use_address(Editor& out, Operand& operand, const Operand& base) {
  const std::int64_t offset = operand.is_address ? 0 : std::exchange(operand.number, 0);
  redirect(operand, offset != 0 ? out.compute(fmt::format("add.s{}", out.bits_of(base)),
                                              {base, immediate(offset)})
                                : base);
}

std::string address_declaration(std::string_view constant, std::string_view variable) {
  const std::string bytes = fmt::format("{}{}{}{}", std::string(sizeof(std::uint64_t), '\0'),
                                        variable_mark, variable, '\0');
  return fmt::format(".visible .const .align 8 .b8 {}[{}] = {{{:d}}};", constant, bytes.size(),
                     fmt::join(bytes, ", "));
}

/// Constant memory is global memory too, which no kernel writes while this one reads it.
std::string in_global_memory(std::string_view opcode) {
  std::string text{opcode};
  const std::size_t at = text.find(".const");
  return at == std::string::npos
             ? text
             : text.replace(at, sizeof ".const" - 1,
                            opcode.starts_with("ld") ? ".global.nc" : ".global");
}

/// Which of a variable's parts is the thread's own. Packed blocks are consecutive along x.
Operand own_part(Editor& out, const Rewrite& rewrite, Space space) {
  const std::uint32_t copies = space == Space::local ? rewrite.weave : rewrite.woven_blocks();
  const Operand copy = out.compute("mov.u32", {copies > 1 ? symbol(copy_register) : immediate(0)});
  if (space == Space::local || rewrite.pack == 1) {
    return copy;
  }
  const Operand block = out.compute("mov.u32", {symbol("%ctaid.x")});
  return out.compute("mad.lo.u32", {out.compute("rem.u32", {block, immediate(rewrite.pack)}),
                                    immediate(copies), copy});
}

}  // namespace

void share_program_variables(Excerpt& excerpt) {
  std::map<std::string_view, std::string_view> constants;  // by the variables' names
  bool has_constant_memory = false;
  for (const auto& [name, global] : excerpt.globals) {
    if (belongs_to_program(global.variable)) {
      constants[name] = excerpt.keep(fmt::format("gridtune_address_{}", constants.size()));
      has_constant_memory = has_constant_memory || global.variable.space == Space::constant;
    }
  }
  for (Function& function : excerpt.functions) {
    Editor out{excerpt, function};
    out.edit_body([&](Operation& operation) {
      for (Operand& operand : operation.operands) {
        if (operand.kind == Operand::Kind::symbol && constants.contains(operand.text)) {
          use_address(
              out, operand,
              out.compute("ld.const.u64", {at_address(symbol(constants.at(operand.text)))}));
        }
      }
      if (has_constant_memory) {
        operation.opcode = excerpt.keep(in_global_memory(operation.opcode));
      }
      out.add(operation);
    });
    out.finish();
  }
  for (const auto& [name, constant] : constants) {
    excerpt.globals.erase(name);
    excerpt.globals[constant] = {{.name = constant, .space = Space::constant},
                                 excerpt.keep(address_declaration(constant, name))};
  }
}

void separate_variables(Excerpt& excerpt, const Rewrite& rewrite) {
  Function& kernel = excerpt.kernel();
  const auto parts_of = [&](const Variable& variable) {
    return variable.space == Space::shared ? rewrite.joined_blocks()
                                           : (variable.space == Space::local ? rewrite.weave : 1);
  };
  const auto enlarge = [&](Variable& variable) {
    if (parts_of(variable) > 1) {
      // Code may read an array in wider pieces than those of its declaration.
      variable.alignment = std::max(variable.alignment, widest_access);
      const std::uint64_t units = (variable.bytes + variable.alignment - 1) / variable.alignment;
      variable.bytes = units * variable.alignment * parts_of(variable);
      variable.is_array = true;
    }
  };
  std::ranges::for_each(kernel.variables, enlarge);
  for (auto& [name, global] : excerpt.globals) {
    enlarge(global.variable);
  }
  Editor out{excerpt, kernel};
  out.edit_body([&](Operation& operation) {
    for (Operand& operand : operation.operands) {
      const Variable* variable = excerpt.variable(kernel, operand);
      if (variable == nullptr || parts_of(*variable) == 1) {
        continue;
      }
      const unsigned bits = operand.is_address ? 64 : out.bits_of(operation.operands.front());
      const Operand each =
          variable->bytes != 0
              ? immediate(static_cast<std::int64_t>(variable->bytes / parts_of(*variable)))
              : asked_word(out, kernel, offsetof(AskedLaunch, shared_bytes));
      const Operand part = own_part(out, rewrite, variable->space);
      const Operand first = out.compute(fmt::format("mov.u{}", bits),
                                        {{operand.text, 0, operand.index, operand.kind}});
      const Operand own = out.add_register(bits);
      out.add(bits == 64 ? "mad.wide.u32" : "mad.lo.u32", {own, part, each, first});
      use_address(out, operand, own);
    }
    out.add(operation);
  });
  out.finish();
}

}  // namespace gridtune::ptx
