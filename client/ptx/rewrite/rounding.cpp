#include "client/ptx/rewrite/rounding.hpp"

#include "client/ptx/rewrite/editor.hpp"

namespace gridtune::ptx {
namespace {

constexpr std::size_t steps_for_choices = 10'000'000;

std::optional<Place> find_choice_by_data(const Function& kernel, const Execution& execution) try {
  Values& values = *execution.values;
  values.grant(steps_for_choices);
  std::optional<Place> found;
  const auto enter = [&](Value value) {
    const Node& node = values[value];
    if (!found && node.kind == Kind::decision && values.depends(node[0], leaf::opaque)) {
      found = values[node[0]].origin;
    }
    return !found;
  };
  Values::Seen seen;
  for (const Loop& loop : execution.loops) {
    values.walk(loop.continues, seen, enter);
  }
  for (const Event& event : execution.events) {
    values.walk(event.condition, seen, enter);
    for (const Term& operand : event.operands) {
      values.walk(operand.value, seen, enter);
    }
  }
  return found;
} catch (const TooComplex&) {
  return kernel.place;
}

}  // namespace

/// Arithmetic on floats that names no rounding may be fused, also through a copy or a negation.
bool may_fuse(const Function& function) {
  std::vector<bool> is_product(function.variables.size());
  for (const Instruction& instruction : function.instructions) {
    const Operation operation{function, instruction};
    const std::string_view name = operation.name();
    const bool is_unrounded = operation.opcode.find(".r") == std::string_view::npos &&
                              decode(operation.opcode).type.kind == Type::Kind::real;
    const bool takes_product = std::ranges::any_of(
        operation.sources(), [&](std::uint32_t source) { return is_product[source]; });
    if (is_unrounded && takes_product && (name == "add" || name == "sub")) {
      return true;
    }
    for (const std::uint32_t destination : operation.destinations()) {
      is_product[destination] =
          (is_unrounded && name == "mul") || (takes_product && (name == "mov" || name == "neg"));
    }
  }
  return false;
}

std::optional<Obstacle> obstacle_to_open_rounding(const Function& kernel,
                                                  const Execution& execution) {
  const std::optional<Place> choice =
      execution.is_complete ? find_choice_by_data(kernel, execution) : kernel.place;
  if (!choice) {
    return std::nullopt;
  }
  return Obstacle{"its rounding is left to the assembler, and its data may choose what it computes",
                  *choice};
}

}  // namespace gridtune::ptx
