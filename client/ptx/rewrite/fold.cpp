#include "client/ptx/rewrite/fold.hpp"

#include <set>

#include "client/ptx/rewrite/editor.hpp"

namespace gridtune::ptx {

std::vector<FoldedArgument> size_arguments(const Execution& execution) {
  Values& values = *execution.values;
  std::set<Value> arguments;
  const auto enter = [&](Value value) {
    const Kind kind = values[value].kind;
    if (kind == Kind::argument) {
      arguments.insert(value);
    }
    const bool tests_data =
        (kind == Kind::less || kind == Kind::equal) && values.has(value, leaf::opaque);
    return kind != Kind::result && !tests_data &&
           (kind != Kind::operation || values.name(value) == long_sum);
  };
  Values::Seen seen;
  for (const Loop& loop : execution.loops) {
    values.walk(loop.continues, seen, enter);
  }
  for (const Event& event : execution.events) {
    values.walk(event.condition, seen, enter);
    values.walk(event.address, seen, enter);
  }
  for (const Event& event : execution.events) {
    arguments.erase(execution.base_of(event.address));
  }
  std::vector<FoldedArgument> found;
  for (const Value argument : arguments) {
    if (const Node& node = values[argument]; node.type.bits <= 64) {
      found.push_back({node.serial, static_cast<std::uint32_t>(node.number), node.type.bits / 8U});
    }
  }
  return found;
}

/// A load stays, since it may be of a vector, but what it reads of those arguments goes unused.
void fold_arguments(Excerpt& excerpt, std::span<const FoldedArgument> arguments) {
  Editor out{excerpt, excerpt.kernel()};
  out.edit_body([&](Operation& operation) {
    std::vector<std::pair<Operand, std::int64_t>> constants;
    if (operation.opcode.starts_with("ld.param") && !operation.operands.empty() &&
        operation.operands.back().kind == Operand::Kind::variable) {
      const Operand place = operation.operands.back();
      const Type type = decode(operation.opcode).type;
      for (std::int64_t offset = place.number; Operand & operand : operation.operands) {
        const auto found = std::ranges::find_if(arguments, [&](const FoldedArgument& each) {
          return each.parameter == place.index && each.offset == offset &&
                 each.length * 8 == type.bits;
        });
        if (operation.writes(operand) && found != arguments.end()) {
          constants.emplace_back(Operand{.index = operand.index, .kind = operand.kind},
                                 in_type(static_cast<std::int64_t>(found->value), type));
          redirect(operand, out.add_register(out.bits_of(operand)));
        }
        offset += type.bits / 8;
      }
    }
    out.add(operation);
    for (const auto& [destination, value] : constants) {
      out.move(destination, immediate(value), operation.guard);
    }
  });
  out.finish();
}

}  // namespace gridtune::ptx
