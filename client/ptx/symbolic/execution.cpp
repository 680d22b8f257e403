#include "client/ptx/symbolic/execution.hpp"

#include <algorithm>

#include "client/model/text.hpp"
#include "client/ptx/symbolic/control_flow.hpp"
#include "client/ptx/symbolic/frame.hpp"

namespace gridtune::ptx {
namespace {

/// The work that each instruction of a function may cause, however often that is called.
constexpr std::size_t steps_for_an_instruction = 200;
/// Of calls and loops together, which this follows by recursion.
constexpr std::size_t deepest_nesting = 200;

class Executor {
 public:
  explicit Executor(Thread& thread) : thread_(thread), values_(*thread.execution.values) {}

  /// Returns the condition under which the function returns.
  Value run_function(const Function& function, Frame& frame, Value condition) {
    if (std::ranges::count(stack_, &function) != 0) {
      throw Error("it calls itself");
    }
    const auto [flow, is_new] = flows_.try_emplace(&function, function);
    values_.grant(is_new ? steps_for_an_instruction * function.instructions.size() : 0);
    Call call{function, flow->second, frame, std::vector(flow->second.blocks.size(), zero)};
    values_.spend(call.reached.size());
    call.reached.front() = condition;
    stack_.push_back(&function);
    Pass whole;
    run_region(call, whole);
    stack_.pop_back();
    return call.reached.back();
  }

 private:
  struct Call {
    const Function& function;
    const ControlFlow& flow;
    Frame& frame;
    std::vector<Value> reached;  ///< the condition of each block
  };

  /// One pass through a loop's body, or through the whole function.
  struct Pass {
    std::uint32_t region = 0;
    Value repeats = zero;
    std::vector<std::pair<std::uint32_t, Value>> exits;  ///< to a block, or to `none` to end
  };

  void jump(Call& call, Pass& pass, std::uint32_t block, Value condition) {
    if (block == none || !call.flow.is_in(block, pass.region)) {
      pass.exits.emplace_back(block, condition);
    } else {
      Value& reached =
          block == call.flow.regions[pass.region].header ? pass.repeats : call.reached[block];
      reached = values_.either(reached, condition);
    }
  }

  void run_region(Call& call, Pass& pass) {
    if (++depth_ > deepest_nesting) {
      throw TooComplex{};
    }
    for (const std::uint32_t block : call.flow.regions[pass.region].blocks) {
      if (call.reached[block] == zero) {
        continue;
      }
      if (const std::uint32_t region = call.flow.blocks[block].region; region != pass.region) {
        run_loop(call, pass, region);
      } else {
        run_block(call, pass, block);
      }
    }
    --depth_;
  }

  /// The body is followed once, with unknown values in the registers that it writes. After the
  /// loop, those values stand for the last pass.
  void run_loop(Call& call, Pass& outer, std::uint32_t region_index) {
    const ControlFlow::Region& region = call.flow.regions[region_index];
    Execution& execution = thread_.execution;
    const auto number = static_cast<std::uint32_t>(execution.loops.size());
    const Value entered = call.reached[region.header];
    const Place place = call.function.instructions[call.flow.blocks[region.header].begin].place;
    values_.move_to(place);
    Loop loop{.parent = thread_.loop,
              .entered = entered,
              .counter = values_.open(Kind::counter, number),
              .first_event = execution.events.size(),
              .place = place};
    std::vector<std::uint32_t> registers = region.carried;
    registers.push_back(call.frame.carry());
    std::vector<std::uint32_t> marks;
    for (const std::uint32_t index : registers) {
      marks.push_back(call.frame.registers().mark(index));
      loop.carried.push_back(values_.open(Kind::carried, number));
      values_.define(loop.carried.back(), {{call.frame.read(index, entered)}});
      call.frame.write(index, loop.carried.back(), entered);
    }
    execution.loops.push_back(loop);
    thread_.loop = number;
    Pass pass{region_index};
    run_region(call, pass);
    thread_.loop = loop.parent;

    Value ends = zero;
    for (const auto& [block, condition] : pass.exits) {
      ends = values_.either(ends, condition);
    }
    loop.continues = values_.given(pass.repeats, entered);
    loop.end_event = execution.events.size();
    values_.define(loop.counter, {{loop.continues}});
    for (std::size_t i = 0; i < registers.size(); ++i) {
      const Value carried = loop.carried[i];
      values_.define(
          carried,
          {{values_[carried][0]}, {call.frame.read(registers[i], pass.repeats)}, {loop.counter}});
      const Value last = call.frame.read(registers[i], ends);
      call.frame.registers().forget(registers[i], marks[i]);
      call.frame.write(registers[i], last, entered);
    }
    execution.loops[number] = std::move(loop);
    // The last exit takes what the others leave, so that paths which join add up to `entered`.
    Value left = entered;
    for (std::size_t to_go = pass.exits.size(); const auto& [block, condition] : pass.exits) {
      const Value is_taken = --to_go == 0 ? one : values_.given(condition, ends);
      jump(call, outer, block, values_.both(left, is_taken));
      left = values_.decide(is_taken, zero, left);
    }
  }

  void run_block(Call& call, Pass& pass, std::uint32_t index) {
    const ControlFlow::Block& block = call.flow.blocks[index];
    Value condition = call.reached[index];
    for (std::uint32_t i = block.begin; i < block.end && condition != zero; ++i) {
      const Instruction& instruction = call.function.instructions[i];
      const Opcode& opcode = decoded(instruction.opcode);
      values_.spend();
      values_.move_to(thread_.place = instruction.place);
      Value runs = condition;
      if (instruction.guard != none) {
        const Value guard = values_.test(call.frame.read(instruction.guard, condition));
        runs =
            values_.both(condition, instruction.is_guard_negated ? values_.negate(guard) : guard);
      }
      if (runs == zero) {
        continue;
      }
      if (opcode.action == Action::call) {
        condition = values_.decide(runs, run_call(call, instruction, runs), condition);
      } else if (opcode.action >= Action::branch && opcode.action <= Action::trap &&
                 instruction.name() != "brkpt") {
        leave_block(call, pass, block, opcode, runs);
        condition = values_.decide(runs, zero, condition);
      } else {
        call.frame.run(instruction, opcode, runs);
      }
    }
    if (block.falls_through) {
      jump(call, pass, index + 1, condition);
    }
  }

  void leave_block(Call& call, Pass& pass, const ControlFlow::Block& block, const Opcode& opcode,
                   Value condition) {
    const Instruction& last = call.function.instructions[block.end - 1];
    if (block.targets.empty()) {
      // A caller's loops do not see that a function has ended the thread, so that is an event.
      if (opcode.action == Action::trap || !call.function.is_kernel) {
        add_trap(last, condition);
      }
      jump(call, pass, none, condition);
      return;
    }
    for (std::size_t i = 0; i + 1 < block.targets.size(); ++i) {
      const Value index = call.frame.read(call.function.operands_of(last).front(), condition);
      const Value is_chosen =
          values_.equal(index, values_.number(static_cast<std::int64_t>(i)), 32);
      jump(call, pass, block.targets[i], values_.both(condition, is_chosen));
      condition = values_.decide(is_chosen, zero, condition);
    }
    jump(call, pass, block.targets.back(), condition);
  }

  void add_trap(const Instruction& instruction, Value condition) {
    thread_.execution.events.push_back({.opcode = {.action = Action::trap},
                                        .condition = condition,
                                        .name = instruction.name(),
                                        .loop = thread_.loop,
                                        .place = instruction.place});
  }

  /// Returns the condition under which the call returns.
  Value run_call(Call& caller, const Instruction& instruction, Value condition) {
    const std::span<const Operand> operands = caller.function.operands_of(instruction);
    const auto name = std::ranges::find(operands, Operand::Kind::symbol, &Operand::kind);
    const Function* callee = name != operands.end() ? thread_.module.function(name->text) : nullptr;
    if (callee != nullptr && callee->name == "__assertfail") {
      add_trap(instruction, condition);
      return condition;
    }
    const std::span results{operands.begin(), name};
    if (callee == nullptr || !callee->has_body || callee->is_kernel ||
        results.size() != callee->result_count ||
        operands.size() != results.size() + 1 + callee->parameter_count ||
        std::ranges::any_of(results,
                            [](auto& each) { return each.kind != Operand::Kind::variable; })) {
      thread_.execution.is_complete =
          thread_.execution.is_complete && callee != nullptr && callee->name == "vprintf";
      thread_.meet(
          callee == nullptr
              ? "it calls a function through a pointer"
              : fmt::format("it calls {}, whose code is in another module, or in the driver",
                            callee->name == "vprintf" ? "printf" : demangled(callee->name)));
      return condition;
    }
    Frame frame{thread_, *callee};
    for (std::uint32_t i = 0; i < callee->parameter_count; ++i) {
      frame.receive(callee->result_count + i, caller.frame, name[1 + i], condition);
    }
    const Value returns = run_function(*callee, frame, condition);
    for (std::uint32_t i = 0; i < callee->result_count; ++i) {
      caller.frame.receive(results[i].index, frame, {.index = i, .kind = Operand::Kind::variable},
                           returns);
    }
    return returns;
  }

  const Opcode& decoded(std::string_view text) {
    const auto found = opcodes_.find(text);
    return found != opcodes_.end() ? found->second : opcodes_[text] = decode(text);
  }

  Thread& thread_;
  Values& values_;
  std::unordered_map<const Function*, ControlFlow> flows_;
  std::unordered_map<std::string_view, Opcode> opcodes_;
  std::vector<const Function*> stack_;
  std::size_t depth_ = 0;
};

constexpr Value several_bases = one;
/// A pointer that a loop steps comes back to itself, and so agrees with any base.
constexpr Value same_base = none;

Value common_base(Value a, Value b) {
  return a == same_base ? b : (b == same_base || a == b ? a : several_bases);
}

/// Returns `zero` for a value with no pointer in it.
Value base_within(Values& values, Value value, Values::Memo& known, std::size_t depth) {
  const Node& node = values[value];
  if (const auto [found, is_new] = known.try_emplace(value, same_base);
      !is_new || depth == deepest_nesting) {
    return is_new ? found->second = several_bases : found->second;
  }
  values.spend();
  const auto of = [&](Value operand) { return base_within(values, operand, known, depth + 1); };
  Value base = zero;
  if (node.kind == Kind::sum) {
    for (const auto& [term, coefficient] : node.operands) {
      const Value other = coefficient == 1 ? of(term) : zero;
      base = other == zero ? base : (base == zero ? other : several_bases);
    }
  } else if (node.kind == Kind::operation && values.name(value) == long_sum) {
    base = of(node[0]);
  } else if (node.kind == Kind::carried) {
    base = known[value] = of(node[0]);
    base = node.operands.size() == 1 ? base : common_base(base, of(node[1]));
  } else if (node.kind == Kind::selection) {
    base = of(node[1]);
    base = common_base(base, of(node[2]));
  } else if ((node.kind == Kind::argument && node.type.bits == 64) ||
             (node.kind == Kind::symbol && !values.name(value).starts_with('%')) ||
             (node.kind == Kind::result && values.name(value).ends_with("64"))) {
    base = value;
  }
  return known[value] = base;
}

}  // namespace

Value Execution::base_of(Value address) const {
  Values::Memo known;
  const Value base = base_within(*values, address, known, 0);
  return base != several_bases && base != same_base ? base : zero;
}

bool Execution::is_local(const Event& event) const {
  if (event.opcode.space != Space::generic) {
    return event.opcode.space == Space::local;
  }
  const Node& base = (*values)[base_of(event.address)];
  return base.kind == Kind::symbol && base.serial == static_cast<std::uint32_t>(Space::local);
}

bool Execution::may_be_local(const Event& event) const {
  if (event.opcode.space != Space::generic || event.address == zero) {
    return event.opcode.space == Space::local;
  }
  const Kind base = (*values)[base_of(event.address)].kind;
  return is_local(event) || (base != Kind::argument && base != Kind::symbol);
}

bool Execution::is_first_guess(const Event& event) const {
  const auto next = std::find_if(
      events.begin() + (&event - events.data()) + 1, events.end(),
      [](const Event& each) { return !each.is(Action::load) || each.opcode.is_volatile; });
  return next != events.end() && next->opcode.mode == "cas" && next->address == event.address &&
         next->loop > event.loop;
}

bool Execution::is_within(std::uint32_t loop, std::uint32_t outer) const {
  while (loop > outer) {
    loop = loops[loop].parent;
  }
  return loop == outer;
}

Execution execute(const Module& module, const Function& kernel, Unit unit, AtObstacle at_obstacle) {
  Thread thread{.module = module, .unit = unit, .at_obstacle = at_obstacle, .place = kernel.place};
  Execution& execution = thread.execution;
  execution.values =
      std::make_unique<Values>(max_block_threads / (unit == Unit::warp ? warp_size : 1));
  execution.loops.resize(1);
  try {
    Frame frame{thread, kernel};
    Executor{thread}.run_function(kernel, frame, one);
  } catch (const Thread::Stopped&) {
    execution.is_complete = false;
  } catch (const Error& error) {
    execution.is_complete = false;
    execution.obstacle = execution.obstacle.value_or(Obstacle{error.what(), thread.place});
  }
  return std::move(execution);
}

}  // namespace gridtune::ptx
