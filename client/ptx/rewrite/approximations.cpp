#include "client/ptx/rewrite/approximations.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "client/ptx/symbolic/opcode.hpp"

namespace gridtune::ptx {
namespace {

/// The program could write it, so the assembler cannot know that it stays 0.
constexpr std::string_view unknown_zero = "gridtune_zero";

enum class Origin : std::uint8_t { unknown, literals, memory };

/// Of the last operand of each instruction. That of a variable with several writers is known only
/// from one of them to the next label.
std::vector<Origin> origins_in(const Function& function) {
  std::vector<std::uint32_t> writers(function.variables.size());
  for (const Instruction& instruction : function.instructions) {
    for (const std::uint32_t destination : Operation{function, instruction}.destinations()) {
      ++writers[destination];
    }
  }
  std::vector<Origin> origins(function.variables.size());
  std::vector<bool> has_label(function.instructions.size() + 1);
  for (const Label& label : function.labels) {
    has_label[label.instruction] = true;
  }
  std::vector<std::uint32_t> to_forget;
  std::vector<Origin> found;
  for (const Instruction& instruction : function.instructions) {
    if (has_label[found.size()]) {
      for (const std::uint32_t variable : std::exchange(to_forget, {})) {
        origins[variable] = Origin::unknown;
      }
    }
    const Operation operation{function, instruction};
    const bool ends_in_variable =
        !operation.operands.empty() && operation.operands.back().kind == Operand::Kind::variable;
    found.push_back(ends_in_variable ? origins[operation.operands.back().index] : Origin::literals);
    const Opcode opcode = decode(operation.opcode);
    const auto is_from = [&](Origin origin) {
      return [&, origin](std::uint32_t source) { return origins[source] == origin; };
    };
    Origin origin = Origin::unknown;
    if (opcode.action == Action::load) {
      origin = opcode.space == Space::global ? Origin::memory : Origin::unknown;
    } else if (std::ranges::all_of(operation.sources(), is_from(Origin::literals)) &&
               std::ranges::count(operation.operands, Operand::Kind::symbol, &Operand::kind) == 0) {
      origin = Origin::literals;
    } else if (opcode.type.kind == Type::Kind::real && operation.name() != "selp" &&
               operation.name() != "slct" &&
               std::ranges::any_of(operation.sources(), is_from(Origin::memory))) {
      origin = Origin::memory;
    }
    for (const std::uint32_t destination : operation.destinations()) {
      origins[destination] = instruction.guard == none ? origin : Origin::unknown;
      if (writers[destination] > 1) {
        to_forget.push_back(destination);
      }
    }
  }
  return found;
}

}  // namespace

bool is_approximation(const Operation& operation) {
  return operation.opcode.find(".approx") != std::string_view::npos ||
         operation.opcode.starts_with("div.full");
}

void hide_approximated_values(Excerpt& excerpt) {
  for (Function& function : excerpt.functions) {
    const std::vector<Origin> origins = origins_in(function);
    Editor out{excerpt, function};
    out.edit_body([&, origin = origins.begin()](Operation& operation) mutable {
      // A division approximates only the reciprocal of its last operand.
      if (*origin++ == Origin::unknown && is_approximation(operation)) {
        Operand& value = operation.operands.back();
        const unsigned bits = out.bits_of(value);
        const Operand nothing =
            out.compute(fmt::format("ld.const.b{}", bits), {at_address(symbol(unknown_zero))});
        redirect(value, out.compute(fmt::format("or.b{}", bits), {value, nothing}));
        excerpt.globals[unknown_zero] = {
            {.name = unknown_zero, .space = Space::constant},
            excerpt.keep(fmt::format(".visible .const .align 8 .b64 {} = 0;", unknown_zero))};
      }
      out.add(operation);
    });
    out.finish();
  }
}

}  // namespace gridtune::ptx
