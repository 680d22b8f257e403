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

std::vector<FoldedArgument> guards_of(const Function& kernel, const Execution& execution,
                                      std::span<const FoldedArgument> sizes) {
  constexpr std::uint32_t pointer_bytes = 8;
  std::set<std::pair<std::uint32_t, std::int64_t>> pointers;
  for (const Event& event : execution.events) {
    if (const Node& base = (*execution.values)[execution.base_of(event.address)];
        base.kind == Kind::argument) {
      pointers.emplace(base.serial, base.number);
    }
  }
  std::vector<FoldedArgument> guards;
  for (std::uint32_t i = 0; i < kernel.parameter_count; ++i) {
    const Variable& parameter = kernel.parameters()[i];
    const bool may_be_pointer = parameter.bytes == pointer_bytes && parameter.type.is_integer() &&
                                parameter.type.kind != Type::Kind::bits &&
                                std::ranges::count(sizes, i, &FoldedArgument::parameter) == 0;
    for (std::uint32_t offset = 0; offset < parameter.bytes && !may_be_pointer;
         offset += pointer_bytes) {
      if (!pointers.contains({i, offset})) {
        const auto length = static_cast<std::uint32_t>(
            std::min<std::uint64_t>(parameter.bytes - offset, pointer_bytes));
        guards.push_back({.parameter = i, .offset = offset, .length = length, .is_guard = true});
      }
    }
  }
  return guards;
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
          return !each.is_guard && each.parameter == place.index && each.offset == offset &&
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
