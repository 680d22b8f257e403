#include "client/ptx/symbolic/frame.hpp"

#include "client/ptx/symbolic/integer_instructions.hpp"
#include "client/ptx/symbolic/special_registers.hpp"

namespace gridtune::ptx {
namespace {

/// libdevice reduces a large angle with this table of 2/pi, in this function or inline.
constexpr std::string_view angle_table = "__cudart_i2opi_";
constexpr std::string_view angle_function = "__internal_trig_reduction_slowpath";

/// A store has no destination, and the first operand of a barrier is a source.
bool has_destination(const Instruction& instruction, const Opcode& opcode) {
  const bool is_barrier = instruction.name() == "bar" || instruction.name() == "barrier";
  return is_barrier ? opcode.type.kind != Type::Kind::unknown : instruction.name() != "nanosleep";
}

}  // namespace

void Thread::meet(std::string obstacle) {
  if (!execution.obstacle) {
    execution.obstacle = {std::move(obstacle), place};
  }
  if (at_obstacle == AtObstacle::stop) {
    throw Stopped{};
  }
}

Frame::Frame(Thread& thread, const Function& function)
    : thread_(thread),
      values_(*thread.execution.values),
      function_(function),
      registers_(values_, function.variables.size() + 1) {
  values_.spend(function.variables.size() / 8);
  for (const Variable& variable : function.variables) {
    thread.execution.local_bytes += variable.space == Space::local ? variable.bytes : 0;
  }
}

bool Frame::is_in(const Operand& operand, Space space) const {
  return operand.kind == Operand::Kind::variable &&
         function_.variables[operand.index].space == space;
}

bool Frame::is_predicate(std::uint32_t index) const {
  return index < carry() && function_.variables[index].type.is_predicate();
}

Value Frame::read(std::uint32_t index, Value condition) {
  return registers_.read(index, condition, is_predicate(index));
}

void Frame::write(std::uint32_t index, Value value, Value condition) {
  registers_.write(index, is_predicate(index) ? values_.test(value) : value, condition,
                   is_predicate(index));
}

Value Frame::address_of(std::string_view name, Space space) {
  if (space == Space::shared) {
    thread_.meet("it uses shared memory");
  }
  return values_.named(Kind::symbol, name, {}, static_cast<std::uint32_t>(space));
}

Value Frame::read_symbol(std::string_view name) {
  if (const Variable* variable = thread_.module.variable(name)) {
    return address_of(name, variable->space);
  }
  if (name.starts_with("%lane") && !thread_.execution.warp_use) {
    thread_.execution.warp_use = thread_.place;
  }
  if (const auto special = special_register(values_, name, thread_.unit)) {
    return *special;
  }
  if (thread_.module.function(name) == nullptr) {
    thread_.meet(fmt::format("it reads {}, which may change with the launch", name));
  }
  if (is_clock(name)) {
    return values_.result(name, {}, thread_.loop);
  }
  return address_of(name, Space::generic);
}

/// A function may index its parameter at run time, and what it finds then depends on every piece.
Value Frame::whole_parameter(std::uint32_t index, Value condition) {
  Terms all;
  for (const auto& [offset, piece] : pieces_[index]) {
    all.push_back({values_.number(offset)});
    all.push_back({read(piece.index, condition)});
  }
  return values_.named(Kind::operation, "parameter", std::move(all));
}

Value Frame::read(const Operand& operand, Value condition) {
  Value value = zero;
  if (operand.kind == Operand::Kind::real) {
    value = values_.named(Kind::operation, operand.text);
  } else if (operand.kind == Operand::Kind::symbol) {
    value = read_symbol(operand.text);
  } else if (is_in(operand, Space::registers)) {
    value = read(operand.index, condition);
    value = operand.is_part ? values_.named(Kind::operation, operand.text, {{value}}) : value;
  } else if (is_in(operand, Space::parameter) &&
             !(function_.is_kernel && operand.index < function_.parameter_count)) {
    value = whole_parameter(operand.index, condition);
  } else if (operand.kind == Operand::Kind::variable) {
    value = address_of(operand.text, function_.variables[operand.index].space);
    if (is_in(operand, Space::parameter)) {
      kernel_parameters_[value] = operand.index;
    }
  } else if (operand.kind != Operand::Kind::integer) {
    thread_.meet("it has an operand that is not understood");
  }
  value = operand.number != 0 ? values_.add(value, values_.number(operand.number)) : value;
  return operand.is_negated ? values_.negate(values_.test(value)) : value;
}

/// A load or a conversion may write a register that is wider than its type.
void Frame::write(const Operand& operand, Value value, Type type, Value condition) {
  if (!is_in(operand, Space::registers)) {
    if (operand.text != "_") {
      thread_.meet("it writes to something that is no register");
    }
    return;
  }
  const Type held = function_.variables[operand.index].type;
  if (operand.is_part) {
    value =
        values_.named(Kind::operation, operand.text, {{read(operand.index, condition)}, {value}});
  } else if (type.is_integer() && held.is_integer() && held.bits > type.bits) {
    value = values_.narrow(values_.extend(value, type), held.bits);
  }
  write(operand.index, value, condition);
}

void Frame::store_piece(std::uint32_t variable, std::int64_t offset, std::uint32_t bytes,
                        Value value, Value condition) {
  std::map<std::int64_t, Piece>& pieces = pieces_[variable];
  const auto [at, is_new] = pieces.try_emplace(offset, Piece{bytes});
  const auto gap = [](auto a, auto b) {
    return static_cast<std::uint64_t>(b->first) - static_cast<std::uint64_t>(a->first);
  };
  if (at->second.bytes != bytes ||
      (std::next(at) != pieces.end() && gap(at, std::next(at)) < bytes) ||
      (at != pieces.begin() && gap(std::prev(at), at) < std::prev(at)->second.bytes)) {
    thread_.meet("it writes parts of a parameter that overlap");
  }
  at->second.index = is_new ? registers_.add() : at->second.index;
  write(at->second.index, value, condition);
}

void Frame::receive(std::uint32_t index, Frame& other, const Operand& source, Value condition) {
  const Variable& target = function_.variables[index];
  if (target.space == Space::registers) {
    write(index, other.read(source, condition), condition);
  } else if (other.is_in(source, Space::parameter)) {
    for (const auto& [offset, piece] : other.pieces_[source.index]) {
      store_piece(index, offset, piece.bytes, other.read(piece.index, condition), condition);
    }
  } else {
    store_piece(index, 0, static_cast<std::uint32_t>(target.bytes), other.read(source, condition),
                condition);
  }
}

Frame::Operands Frame::sort_operands(const Instruction& instruction, const Opcode& opcode,
                                     Value condition) {
  Operands sorted;
  const bool writes = has_destination(instruction, opcode);
  for (const Operand& operand : function_.operands_of(instruction)) {
    if (operand.is_address) {
      sorted.addresses.push_back(&operand);
    } else if (operand.position == 0 && writes && operand.kind != Operand::Kind::integer) {
      sorted.destinations.push_back(&operand);
    } else {
      sorted.sources.push_back({read(operand, condition)});
    }
  }
  return sorted;
}

void Frame::run(const Instruction& instruction, const Opcode& opcode, Value condition) {
  if (!opcode.obstacle.empty()) {
    thread_.meet(opcode.space == Space::shared
                     ? "it uses shared memory"
                     : fmt::format("it has {}, which {}", instruction.opcode, opcode.obstacle));
  }
  if (opcode.needs_warp && !thread_.execution.warp_use) {
    thread_.execution.warp_use = thread_.place;
  }
  if (opcode.action == Action::hint) {
    return;
  }
  Operands operands = sort_operands(instruction, opcode, condition);
  if (opcode.action <= Action::compute) {
    compute(instruction, opcode, operands, condition);
  } else if (opcode.space != Space::parameter || !access_parameter(opcode, operands, condition)) {
    add_event(instruction, opcode, operands, condition);
  }
}

void Frame::compute(const Instruction& instruction, const Opcode& opcode, Operands& operands,
                    Value condition) {
  const auto& [destinations, addresses, sources] = operands;
  const auto count = static_cast<std::uint32_t>(destinations.size());
  const auto followed = opcode.action != Action::compute && addresses.empty()
                            ? followed_value(thread_.execution, opcode, sources)
                            : std::nullopt;
  if (followed && count == 1) {
    write(*destinations[0], *followed, opcode.action == Action::convert ? opcode.type : Type{},
          condition);
    return;
  }
  if (followed && opcode.action == Action::move && opcode.type.is_integer() && count > 1 &&
      opcode.type.bits / count >= 8) {
    const std::int64_t bits = opcode.type.bits / count;
    for (std::uint32_t i = 0; i < count; ++i) {
      const Value part = values_.shift_right(*followed, values_.number(i * bits), opcode.type);
      write(*destinations[i], values_.narrow(part, bits), {}, condition);
    }
    return;
  }
  for (const Operand* address : addresses) {
    operands.sources.push_back({read(*address, condition)});
  }
  if (opcode.reads_carry) {
    operands.sources.push_back({read(carry(), condition)});
  }
  const auto output = [&](std::uint32_t number) {
    return values_.named(Kind::operation, instruction.opcode, sources, number,
                         opcode.is_commutative);
  };
  for (std::uint32_t i = 0; i < count; ++i) {
    write(*destinations[i], output(i), {}, condition);
  }
  if (opcode.writes_carry) {
    write(carry(), output(count), condition);
  }
}

bool Frame::access_parameter(const Opcode& opcode, const Operands& operands, Value condition) {
  if (operands.addresses.size() != 1 || opcode.type.bits < 8) {
    return false;
  }
  const Operand& place = *operands.addresses[0];
  const std::uint32_t bytes = opcode.type.bits / 8;
  const auto offset_of = [bytes](std::int64_t start, std::size_t i) {
    return static_cast<std::int64_t>(static_cast<std::uint64_t>(start) + (i * bytes));
  };
  if (opcode.action == Action::store && is_in(place, Space::parameter)) {
    for (std::size_t i = 0; i < operands.sources.size(); ++i) {
      store_piece(place.index, offset_of(place.number, i), bytes, operands.sources[i].value,
                  condition);
    }
    return true;
  }
  if (opcode.action != Action::load) {
    return false;
  }
  Terms loaded;
  if (const auto stored =
          is_in(place, Space::parameter) ? pieces_.find(place.index) : pieces_.end();
      stored != pieces_.end()) {
    for (std::size_t i = 0; i < operands.destinations.size(); ++i) {
      const auto piece = stored->second.find(offset_of(place.number, i));
      if (piece == stored->second.end() || piece->second.bytes < bytes) {
        return false;
      }
      const Value value = read(piece->second.index, condition);
      loaded.push_back(
          {opcode.type.is_integer() ? values_.narrow(value, opcode.type.bits) : value});
    }
  } else {
    const Value address = read(place, condition);
    const std::int64_t offset = values_.coefficient(address, one);
    const auto parameter =
        kernel_parameters_.find(values_.subtract(address, values_.number(offset)));
    if (parameter == kernel_parameters_.end()) {
      return false;
    }
    for (std::size_t i = 0; i < operands.destinations.size(); ++i) {
      loaded.push_back({values_.make({.kind = Kind::argument,
                                      .type = {Type::Kind::bits, opcode.type.bits},
                                      .serial = parameter->second,
                                      .number = offset_of(offset, i)})});
    }
  }
  for (std::size_t i = 0; i < loaded.size(); ++i) {
    write(*operands.destinations[i], loaded[i].value, opcode.type, condition);
  }
  return true;
}

void Frame::add_event(const Instruction& instruction, const Opcode& opcode, Operands& operands,
                      Value condition) {
  const auto& [destinations, addresses, sources] = operands;
  const std::uint32_t bytes = opcode.type.bits / 8;
  const std::size_t lanes = opcode.action == Action::store ? sources.size() : destinations.size();
  Event event{.opcode = opcode,
              .condition = condition,
              .bytes = bytes * static_cast<std::uint32_t>(std::max<std::size_t>(lanes, 1)),
              .operands = sources,
              .name = instruction.opcode,
              .loop = thread_.loop,
              .place = thread_.place};
  if (opcode.action == Action::store && opcode.space == Space::parameter) {
    thread_.meet("it writes to a parameter through a pointer");
  }
  // A texture's handle and coordinates, or both ends of a copy.
  Terms where;
  for (const Operand* address : addresses) {
    where.push_back({read(*address, condition)});
  }
  event.address = where.size() == 1 ? where[0].value : zero;
  if (where.size() > 1) {
    event.address = values_.named(Kind::operation, "place", std::move(where));
  }
  for (std::size_t i = 0; i < destinations.size(); ++i) {
    Terms inputs = sources;
    inputs.insert(
        inputs.begin(),
        {values_.add(event.address, values_.number(static_cast<std::int64_t>(i * bytes)))});
    event.results.push_back({values_.result(instruction.opcode, std::move(inputs), thread_.loop)});
    write(*destinations[i], event.results.back().value,
          event.is(Action::load) ? opcode.type : Type{}, condition);
  }
  if (event.is(Action::load) && thread_.loop != 0) {
    const Value base = thread_.execution.base_of(event.address);
    if (values_[base].kind == Kind::symbol && values_.name(base).starts_with(angle_table)) {
      thread_.reducing_angle = condition;
    }
  }
  event.is_library_scratch = function_.name.starts_with(angle_function) ||
                             values_.implies(condition, thread_.reducing_angle);
  thread_.execution.events.push_back(std::move(event));
}

}  // namespace gridtune::ptx
