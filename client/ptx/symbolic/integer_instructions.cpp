#include "client/ptx/symbolic/integer_instructions.hpp"

namespace gridtune::ptx {
namespace {

std::size_t source_count(const Opcode& opcode) {
  switch (opcode.action) {
    case Action::move:
    case Action::convert:
    case Action::negate:
    case Action::complement:
      return 1;
    case Action::multiply_add:
    case Action::select:
      return 3;
    default:
      return opcode.combination.empty() ? 2 : 3;
  }
}

Value combined(Values& values, std::string_view how, Value a, Value b) {
  if (how == "xor") {
    return values.decide(a, values.negate(b), b);
  }
  return how == "and" ? values.both(a, b) : values.either(a, b);
}

std::optional<Value> predicate_value(Values& values, Action action, Value a, Value b) {
  switch (action) {
    case Action::move:
      return a;
    case Action::complement:
      return values.negate(a);
    case Action::bit_and:
      return combined(values, "and", a, b);
    case Action::bit_or:
      return combined(values, "or", a, b);
    case Action::bit_xor:
      return combined(values, "xor", a, b);
    default:
      return std::nullopt;
  }
}

Value comparison(Values& values, std::string_view mode, Value a, Value b, Type type) {
  if (mode == "eq" || mode == "ne") {
    const Value same = values.equal(a, b, type.bits);
    return mode == "eq" ? same : values.negate(same);
  }
  const bool is_swapped = mode == "gt" || mode == "hi" || mode == "le" || mode == "ls";
  const bool is_strict = mode == "gt" || mode == "hi" || mode == "lt" || mode == "lo";
  const Value less = is_swapped ? values.less(b, a, type) : values.less(a, b, type);
  return is_strict ? less : values.negate(less);
}

/// A grid may have 2^31 blocks, but no program that multiplies its blockIdx in 24 bits has one.
bool has_24_bits(Execution& execution, Value value, Type type) {
  const Node& node = (*execution.values)[value];
  if (node.kind == Kind::coordinate && (node.number == static_cast<int>(Coordinate::block_index) ||
                                        node.number == static_cast<int>(Coordinate::grid_size))) {
    return execution.has_24_bit_grid = true;
  }
  const bool is_of_block =
      !execution.values->has(value, leaf::total(0) | leaf::total(1) | leaf::total(2)) &&
      (execution.values->has(value, leaf::shape(0) | leaf::shape(1) | leaf::shape(2)) ||
       execution.values->constant(value));
  return is_of_block && execution.values->fits(value, {type.kind, 24});
}

Value product_of(Execution& execution, const Opcode& opcode, Value a, Value b) {
  Values& values = *execution.values;
  const Type type = opcode.type;
  if (opcode.mode == "24") {
    const auto low = [&](Value value) {
      return has_24_bits(execution, value, type) ? value : values.extend(value, {type.kind, 24});
    };
    return values.multiply(low(a), low(b), type.bits);
  }
  if (opcode.mode != "wide" && opcode.mode != "hi") {
    return values.multiply(a, b, type.bits);
  }
  const Type twice{type.kind, static_cast<std::uint16_t>(2 * type.bits)};
  const Value whole = values.multiply(values.extend(a, type), values.extend(b, type), twice.bits);
  return opcode.mode == "wide" ? whole : values.shift_right(whole, values.number(type.bits), twice);
}

}  // namespace

std::optional<Value> followed_value(Execution& execution, const Opcode& opcode,
                                    const Terms& sources) {
  Values& values = *execution.values;
  const Type type = opcode.source_type;
  const unsigned bits = type.bits;
  if (sources.size() != source_count(opcode) || (opcode.mode == "wide" && bits > 32)) {
    return std::nullopt;
  }
  const Value a = sources[0].value;
  const Value b = sources.size() > 1 ? sources[1].value : zero;
  const Value c = sources.size() > 2 ? sources[2].value : zero;
  if (opcode.type.is_predicate() || type.is_predicate()) {
    return predicate_value(values, opcode.action, values.test(a), values.test(b));
  }
  switch (opcode.action) {
    case Action::move:
      return a;
    case Action::convert:
      return values.narrow(opcode.type.bits > bits ? values.extend(a, type) : a, opcode.type.bits);
    case Action::add:
      return values.add(a, b, bits);
    case Action::subtract:
      return values.subtract(a, b, bits);
    case Action::multiply:
    case Action::multiply_add:
      return values.add(product_of(execution, opcode, a, b), c,
                        opcode.mode == "wide" ? 2 * bits : bits);
    case Action::negate:
      return values.subtract(zero, a, bits);
    case Action::complement:
      return values.subtract(values.number(-1), a, bits);
    case Action::shift_left:
      return values.shift_left(a, b, bits);
    case Action::shift_right:
      return values.shift_right(a, b, type);
    case Action::bit_and:
      return values.constant(b) == 0xffffff && has_24_bits(execution, a, type)
                 ? a
                 : values.mask(a, b, bits);
    case Action::bit_or:
      return values.bit_or(a, b, bits);
    case Action::divide:
      return values.divide(a, b, type);
    case Action::remainder:
      return values.remainder(a, b, type);
    case Action::minimum:
      return values.select(values.less(a, b, type), a, b);
    case Action::maximum:
      return values.select(values.less(a, b, type), b, a);
    case Action::select:
      return values.select(values.test(c), a, b);
    case Action::compare:
      if (const Value holds = comparison(values, opcode.mode, a, b, type); !opcode.mode.empty()) {
        return opcode.combination.empty()
                   ? holds
                   : combined(values, opcode.combination, holds, values.test(c));
      }
      return std::nullopt;
    default:
      return std::nullopt;
  }
}

}  // namespace gridtune::ptx
