#include "client/ptx/rewrite/lockstep.hpp"

#include <algorithm>
#include <ranges>

#include "client/ptx/symbolic/control_flow.hpp"

namespace gridtune::ptx {
namespace {

/// Each loop's blocks lie together, so threads that leave it wait until all have.
void append_region(const ControlFlow& flow, std::uint32_t region,
                   std::vector<std::uint32_t>& order) {
  for (const std::uint32_t block : flow.regions[region].blocks) {
    if (flow.blocks[block].region != region) {
      append_region(flow, flow.blocks[block].region, order);
    } else if (block + 1 != flow.blocks.size()) {
      order.push_back(block);
    }
  }
}

}  // namespace

Lockstep::Lockstep(const Function& kernel, unsigned threads, const SpreadOf& seed,
                   const std::set<std::uint32_t>& varying_lines)
    : spreads_(kernel.variables.size()) {
  for (const Instruction& instruction : kernel.instructions) {
    operations_.emplace_back(kernel, instruction);
    opcodes_.push_back(decode(instruction.opcode));
    if (varying_lines.contains(instruction.place.ptx_line)) {
      for (const std::uint32_t written : operations_.back().destinations()) {
        spreads_[written] = Spread::varying();
      }
    }
  }
  order_blocks(kernel);
  find_live_registers(kernel.variables.size());
  const SpreadOf spread_of = [&](const Operand& operand) {
    if (operand.kind == Operand::Kind::variable &&
        kernel.variables[operand.index].space == Space::registers) {
      return spread(operand.index);
    }
    return operand.kind == Operand::Kind::real ? Spread::uniform() : seed(operand);
  };
  for (bool has_changed = true; std::exchange(has_changed, false);) {
    for (Block& block : blocks_) {
      has_changed = spread_values(block, threads, spread_of) || has_changed;
      has_changed = pass_on_waiting(block) || has_changed;
    }
  }
}

void Lockstep::order_blocks(const Function& kernel) {
  const ControlFlow flow{kernel};
  std::vector<std::uint32_t> order;
  append_region(flow, 0, order);
  order.push_back(static_cast<std::uint32_t>(flow.blocks.size() - 1));
  std::vector<std::uint32_t> places(flow.blocks.size());
  for (std::uint32_t place = 0; place < order.size(); ++place) {
    places[order[place]] = place;
  }
  for (const std::uint32_t index : order) {
    const ControlFlow::Block& found = flow.blocks[index];
    Block& block = blocks_.emplace_back(Block{found.begin, found.end});
    for (const std::uint32_t target : found.targets) {
      block.successors.push_back(places[target]);
    }
    if (found.end > found.begin && opcodes_[found.end - 1].action == Action::exit) {
      block.successors.push_back(places.back());
    }
    if (found.falls_through) {
      block.successors.push_back(places[index + 1]);
    }
  }
}

void Lockstep::find_live_registers(std::size_t count) {
  live_.assign(blocks_.size(), Registers(count));
  for (bool has_changed = true; std::exchange(has_changed, false);) {
    for (std::size_t index = blocks_.size(); index-- > 0;) {
      const Block& block = blocks_[index];
      Registers live(count);
      for (const std::uint32_t successor : block.successors) {
        live |= live_[successor];
      }
      for (std::uint32_t i = block.end; i-- > block.begin;) {
        const Operation& operation = operations_[i];
        for (const std::uint32_t written : operation.destinations()) {
          live[written] = live[written] && operation.guard.variable != none;
        }
        for (const std::uint32_t read : operation.sources()) {
          live.set(read);
        }
      }
      has_changed = has_changed || live != live_[index];
      live_[index] = std::move(live);
    }
  }
}

bool Lockstep::is_awaited(const Block& block, std::uint32_t variable) const {
  return std::ranges::any_of(block.waiting,
                             [&](std::uint32_t other) { return live_[other][variable]; });
}

bool Lockstep::spread_values(Block& block, unsigned threads, const SpreadOf& spread_of) {
  bool has_changed = false;
  for (std::uint32_t i = block.begin; i < block.end; ++i) {
    const Operation& operation = operations_[i];
    const std::vector<std::uint32_t> written = operation.destinations();
    if (written.empty()) {
      continue;
    }
    // An instruction runs either once or for each thread, so its destinations vary together.
    const bool varies =
        !has_uniform_guard(operation) || std::ranges::any_of(written, [&](std::uint32_t variable) {
          return spread(variable).is_varying || is_awaited(block, variable);
        });
    const Spread result =
        varies ? Spread::varying() : spread_of_result(operation, opcodes_[i], threads, spread_of);
    for (const std::uint32_t variable : written) {
      const Spread joined = spreads_[variable].value_or(result).joined(result);
      has_changed = std::exchange(spreads_[variable], joined) != joined || has_changed;
    }
  }
  block.is_divergent =
      block.successors.size() > 1 &&
      !std::ranges::all_of(operations_[block.end - 1].sources(),
                           [this](std::uint32_t read) { return spread(read).is_uniform(); });
  return has_changed;
}

bool Lockstep::pass_on_waiting(const Block& block) {
  bool has_changed = false;
  // The block is passed over if no thread turns out to wait at it.
  const auto pass_over = [&](const Blocks& waiting) {
    has_changed = (!waiting.empty() && enter(*waiting.begin(), waiting)) || has_changed;
  };
  pass_over(block.waiting);
  Blocks waiting = block.waiting;
  Blocks taken{block.successors.begin(), block.successors.end()};
  if (block.is_divergent) {
    waiting.insert(std::next(taken.begin()), taken.end());
    taken = {*taken.begin()};
    pass_over(waiting);
  }
  for (const std::uint32_t successor : taken) {
    Blocks all = waiting;
    const bool must_wait = !waiting.empty() && *waiting.begin() < successor;
    if (must_wait) {
      all.insert(successor);
    }
    has_changed = enter(must_wait ? *waiting.begin() : successor, std::move(all)) || has_changed;
  }
  return has_changed;
}

bool Lockstep::enter(std::uint32_t block, Blocks waiting) {
  for (const std::uint32_t awaited : waiting) {
    blocks_[awaited].is_awaited = true;
  }
  waiting.erase(block);
  const std::size_t before = blocks_[block].waiting.size();
  blocks_[block].waiting.merge(waiting);
  return blocks_[block].waiting.size() != before;
}

}  // namespace gridtune::ptx
