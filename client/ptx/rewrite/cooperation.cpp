#include "client/ptx/rewrite/cooperation.hpp"

#include "client/model/keys/rewrite.hpp"
#include "client/model/text.hpp"
#include "client/ptx/proof/waiting.hpp"
#include "client/ptx/rewrite/coordinates.hpp"
#include "client/ptx/rewrite/lockstep.hpp"

namespace gridtune::ptx {
namespace {

/// Following threads in lockstep takes time for each pair of a block and a register.
constexpr std::size_t most_lockstep_instructions = 20'000;

template <class T>
void keep_first(std::optional<T>& first, T value) {
  first = first ? first : std::move(value);
}

bool is_plain_use_of_shared_memory(std::string_view text, const Opcode& opcode) {
  std::string in_global{text};
  const std::size_t at = in_global.find(".shared");
  return opcode.space == Space::shared && text.find("cluster") == std::string_view::npos &&
         decode(in_global.erase(at, in_global.find('.', at + 1) - at)).obstacle.empty();
}

void note_operand(const Excerpt& excerpt, const Function& function, const Operand& operand,
                  Place place, Cooperation& found) {
  const std::string_view name = operand.text;
  const Variable* variable = excerpt.variable(function, operand);
  const bool is_shared = variable != nullptr && variable->space == Space::shared;
  const bool is_special = operand.kind == Operand::Kind::symbol && name.starts_with('%');
  if (is_shared) {
    keep_first(found.shared_memory, place);
  }
  if (is_shared && !function.is_kernel) {
    keep_first(found.shared_variable_in_a_call, place);
  }
  if (is_special && name.starts_with("%lane")) {
    keep_first(found.warps, place);
  } else if (is_special && !is_coordinate(name)) {
    keep_first(found.to_moving, {fmt::format("it reads {}", name), place});
  }
  if (is_shared && variable->bytes == 0 && variable->alignment > Rewrite::shared_alignment) {
    keep_first(found.to_moving, {"its dynamic shared memory has a large alignment", place});
  }
  if (is_special && !function.is_kernel) {
    keep_first(found.to_moving,
               {fmt::format("it calls {}, which reads {}", demangled(function.name), name), place});
  }
}

void note_instruction(const Excerpt& excerpt, const Function& function,
                      const Instruction& instruction, Cooperation& found) {
  const Operation operation{function, instruction};
  const Opcode opcode = decode(operation.opcode);
  const Place place = instruction.place;
  if (is_barrier(operation)) {
    keep_first(found.barrier, place);
  } else if (is_plain_use_of_shared_memory(operation.opcode, opcode)) {
    keep_first(found.shared_memory, place);
  } else if (!opcode.obstacle.empty()) {
    keep_first(found.to_moving,
               {fmt::format("it has {}, which {}", operation.opcode, opcode.obstacle), place});
  }
  if (operation.opcode == "griddepcontrol.launch_dependents") {
    keep_first(found.to_moving, {"it tells the next kernel when its blocks have begun", place});
  }
  const bool may_be_global = opcode.space == Space::global || opcode.space == Space::generic;
  if (may_be_global && opcode.action == Action::load && !opcode.obstacle.empty()) {
    keep_first(found.to_other_code,
               {fmt::format("its {} may wait for another block", operation.opcode), place});
  }
  if (may_be_global && (opcode.is_volatile || opcode.action == Action::atomic)) {
    keep_first(found.polling, place);
  }
  if (opcode.needs_warp) {
    keep_first(found.warps, place);
  }
  if (!function.is_kernel &&
      (is_barrier(operation) || opcode.needs_warp || opcode.action == Action::exit)) {
    keep_first(found.to_moving, {fmt::format("it calls {}, which has {}", demangled(function.name),
                                             operation.opcode),
                                 place});
  }
  for (const Operand& operand : operation.operands) {
    note_operand(excerpt, function, operand, place, found);
  }
}

enum class Among : std::uint8_t { block, warp };

/// A warp lies within one row of its block, and starts at a multiple of 32.
Spread spread_among(Among threads, const Excerpt& excerpt, const Operand& operand) {
  constexpr unsigned warp_bits = 5;
  const std::string_view name = operand.text;
  if (const Variable* variable = excerpt.variable(excerpt.kernel(), operand)) {
    const bool is_of_a_call =
        variable->space == Space::parameter && operand.index >= excerpt.kernel().parameter_count;
    return is_of_a_call || variable->space == Space::local ? Spread::varying() : Spread::uniform();
  }
  if (threads == Among::warp && (name == "%tid.x" || name == "%laneid")) {
    return {.stride = 1, .zeros = warp_bits};
  }
  if (name.starts_with("%lane") || (threads == Among::block && name.starts_with("%tid"))) {
    return Spread::varying();
  }
  return Spread::uniform(threads == Among::warp && name == "%ntid.x" ? warp_bits : 0);
}

/// The lines that load from an array in global memory that the kernel writes too. Threads may find
/// different values at one address of it, as in a flag that ends a search.
std::set<std::uint32_t> unsteady_loads(const Execution& execution) {
  std::set<Value> written;
  for (const Event& event : execution.events) {
    if (event.is(Action::store) || event.is(Action::atomic)) {
      written.insert(execution.base_of(event.address));
    }
  }
  std::set<std::uint32_t> lines;
  for (const Event& event : execution.events) {
    if (event.is(Action::load) && event.opcode.space != Space::shared &&
        written.contains(execution.base_of(event.address))) {
      lines.insert(event.place.ptx_line);
    }
  }
  return lines;
}

/// Finds a barrier that only a part of a block may come to, or the like for a warp.
std::optional<Obstacle> find_partial_arrival(const Excerpt& excerpt, const Execution& execution,
                                             Among threads) {
  const Function& kernel = excerpt.kernel();
  if (kernel.instructions.size() > most_lockstep_instructions) {
    return Obstacle{"it is too long to follow", kernel.place};
  }
  const Lockstep lockstep{
      kernel, warp_size,
      [&](const Operand& operand) { return spread_among(threads, excerpt, operand); },
      unsteady_loads(execution)};
  for (const Lockstep::Block& block : lockstep.blocks()) {
    for (std::uint32_t i = block.begin; i < block.end; ++i) {
      const Operation& operation = lockstep.operation(i);
      const bool waits =
          threads == Among::block ? is_barrier(operation) : lockstep.opcode(i).needs_warp;
      if (waits && !(block.waiting.empty() && lockstep.has_uniform_guard(operation))) {
        return Obstacle{fmt::format("only some threads of a {} may come to its {}",
                                    threads == Among::block ? "block" : "warp", operation.opcode),
                        kernel.instructions[i].place};
      }
    }
  }
  return std::nullopt;
}

}  // namespace

bool is_barrier(const Operation& operation) {
  const std::string_view opcode = operation.opcode;
  return (operation.name() == "bar" || operation.name() == "barrier") &&
         (opcode.ends_with(".sync") || opcode.ends_with(".sync.aligned")) &&
         opcode != "bar.warp.sync" && operation.operands.size() == 1 &&
         operation.operands[0].kind == Operand::Kind::integer;
}

Cooperation find_cooperation(const Excerpt& excerpt, const Execution& execution) {
  Cooperation found;
  for (const Function& function : excerpt.functions) {
    for (const Instruction& instruction : function.instructions) {
      note_instruction(excerpt, function, instruction, found);
    }
  }
  try {
    if (!execution.is_complete) {
      throw TooComplex{};
    }
    if (const std::optional<Obstacle> waiting = find_waiting(execution)) {
      const bool repeats = std::ranges::any_of(execution.events, [](const Event& each) {
        return each.loop != 0 && (each.opcode.is_volatile || each.is(Action::atomic));
      });
      keep_first(found.polling && repeats ? found.to_other_code : found.to_moving, *waiting);
    }
    if (!found.to_moving && !found.barrier && !found.warps) {
      found.to_moving = find_meeting(execution);
    }
    if (!found.to_moving && found.barrier) {
      found.to_going_on = find_partial_arrival(excerpt, execution, Among::block);
    }
    if (!found.to_moving && !found.to_going_on && found.warps) {
      found.to_going_on = find_partial_arrival(excerpt, execution, Among::warp);
    }
  } catch (const Error& error) {
    keep_first(found.polling ? found.to_other_code : found.to_moving,
               {error.what(), excerpt.kernel().place});
  }
  return found;
}

}  // namespace gridtune::ptx
